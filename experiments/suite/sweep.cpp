// Times sources, stages, terminals and collectors against the obvious loop, and prints the worst ratios first.
//
//   suite_sweep [SIZE...]    by default 100, 100,000 and 10,000,000
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <list>
#include <map>
#include <numastream/numastream.hpp>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "jobs.hpp"

namespace {

namespace ns = numastream;
using namespace suite;
using job = std::function<u64()>;
using texts = std::vector<std::string>;

struct record {
  u64 key;
  std::array<u64, 7> payload;
};

std::multimap<double, std::string> results;
bool all_agree = true;

double best_seconds(const job& work, u64& answer) {
  using clock = std::chrono::steady_clock;
  std::chrono::duration<double> best = std::chrono::hours(1);
  const clock::time_point enough = clock::now() + std::chrono::milliseconds(20);
  for (int run = 0; run < 2 || clock::now() < enough; ++run) {
    const clock::time_point start = clock::now();
    answer = work();
    best = std::min<std::chrono::duration<double>>(best, clock::now() - start);
  }
  return best.count();
}

void race(const std::string& name, const job& ours, const job& loop) {
  u64 our_answer = 0;
  u64 loop_answer = 0;
  const double our_time = best_seconds(ours, our_answer);
  const double loop_time = best_seconds(loop, loop_answer);
  all_agree &= our_answer == loop_answer;
  std::array<char, 64> times{};
  std::snprintf(times.data(), times.size(), "%12.1f %12.1f  ", our_time * 1e6, loop_time * 1e6);
  results.emplace(loop_time / our_time, times.data() + name + (our_answer == loop_answer ? "" : "  WRONG ANSWER"));
}

/// The loop that adds up `term(x)`.
template <class Items, class Term>
job summed(const Items& in, const Term& term) {
  return [&in, term] {
    Term fresh = term;
    u64 total = 0;
    for (const auto& x : in) total += fresh(x);
    return total;
  };
}

template <class T, class Less>
std::vector<T> sorted_copy(std::vector<T> items, Less less) {
  std::sort(items.begin(), items.end(), less);
  return items;
}

// What depends on the distribution of keys.
void race_keys(const std::string& on, const numbers& in) {
  const auto less = [](u64 a, u64 b) { return a < b; };
  const job sort_loop = [&] { return answer_of(sorted_copy(in, less)); };
  race("sorted" + on, [&] { return answer_of(ns::from(in).sorted().to_vector()); }, sort_loop);
  race("sorted(less)" + on, [&] { return answer_of(ns::from(in).sorted(less).to_vector()); }, sort_loop);
  race(
      "sorted.limit" + on, [&] { return answer_of(ns::from(in).sorted().limit(50).to_vector()); },
      [&] {
        numbers best(50);
        std::partial_sort_copy(in.begin(), in.end(), best.begin(), best.end());
        return answer_of(best);
      });
  race(
      "distinct" + on, [&] { return ns::from(in).distinct().sum(); },
      summed(in, [seen = std::unordered_set<u64>()](u64 x) mutable { return seen.insert(x).second ? x : 0; }));
  race(
      "grouping_by" + on, [&] { return ns::from(in).collect(ns::grouping_by(std::identity(), ns::counting())).size(); },
      summed(in, [counts = std::unordered_map<u64, u64>()](u64 x) mutable { return counts[x]++ == 0 ? 1 : 0; }));
}

void race_stages(const std::string& on, const numbers& in) {
  const u64 size = in.size();
  const auto source = [&] { return ns::from(in); };
  for (const u64 percent : {1U, 50U, 99U}) {
    const auto keeps = [=](u64 x) { return x < UINT64_MAX / 100 * percent; };
    const std::string name = "filter " + std::to_string(percent) + "%";
    race(
        name + ".sum" + on, [&] { return source().filter(keeps).sum(); },
        summed(in, [=](u64 x) { return keeps(x) ? x : 0; }));
    race(
        name + ".to_vector" + on, [&] { return answer_of(source().filter(keeps).to_vector()); },
        [&] {
          numbers out;
          std::ranges::copy_if(in, std::back_inserter(out), keeps);
          return answer_of(out);
        });
    race(
        name + ".limit" + on, [&] { return source().filter(keeps).limit(size).sum(); },
        summed(in, [=, left = size](u64 x) mutable { return keeps(x) && left-- > 0 ? x : 0; }));
  }
  const auto not_zero = [](u64 x) { return x != 0; };
  const auto product = [](auto pair) { return pair.first * pair.second; };
  const auto uneven = [](u64 x) {
    for (int round = x % 1024 == 0 ? 4000 : 0; round > 0; --round) x = mix(x);
    return x;
  };
  const job plain_sum = summed(in, std::identity());
  race("uneven map" + on, [&] { return source().map(uneven).sum(); }, summed(in, uneven));
  race("reduce" + on, [&] { return source().reduce(u64{0}, std::plus()); }, plain_sum);
  race("max" + on, [&] { return *source().max(); }, [&] { return std::ranges::max(in); });
  race(
      "all_match" + on, [&] { return source().all_match(not_zero); },
      [&] { return std::ranges::all_of(in, not_zero); });
  race("take_while" + on, [&] { return source().take_while(not_zero).sum(); }, plain_sum);
  race("drop_while" + on, [&] { return source().drop_while(std::logical_not()).sum(); }, plain_sum);
  race("reversed" + on, [&] { return source().reversed().sum(); }, plain_sum);
  race("zip" + on, [&] { return ns::zip(in, in).map(product).sum(); }, summed(in, [](u64 x) { return x * x; }));
  race(
      "enumerate" + on, [&] { return source().enumerate().map(product).sum(); },
      summed(in, [i = u64{0}](u64 x) mutable { return i++ * x; }));
  race(
      "scan" + on, [&] { return source().scan(u64{0}, std::plus()).sum(); },
      summed(in, [total = u64{0}](u64 x) mutable { return total += x; }));
  race(
      "window_sliding" + on,
      [&] { return source().window_sliding(2).map([](const numbers& w) { return w[0] ^ w[1]; }).sum(); },
      [&] { return std::inner_product(in.begin() + 1, in.end(), in.begin(), u64{0}, std::plus(), std::bit_xor()); });
  race(
      "flat_map" + on, [&] { return source().flat_map([](u64 x) { return std::array{x, x >> 1U}; }).sum(); },
      summed(in, [](u64 x) { return x + (x >> 1U); }));
  race(
      "iterate" + on, [&] { return ns::iterate(u64{1}, mix).limit(size).sum(); },
      summed(in, [x = u64{1}](u64) mutable { return std::exchange(x, mix(x)); }));
  race(
      "for loop" + on,
      [&] {
        u64 total = 0;
        for (const u64 x : source()) total += x;
        return total;
      },
      plain_sum);
  const std::list<u64> linked(in.begin(), in.end());
  race("from(list)" + on, [&] { return ns::from(linked).sum(); }, summed(linked, std::identity()));
}

void race_objects(const std::string& on, const numbers& in) {
  const texts words = ns::from(in).map([](u64 x) { return "item/" + std::to_string(x % 50'000); }).to_vector();
  race(
      "strings sorted" + on, [&] { return ns::from(words).sorted().to_vector()[words.size() / 2].size(); },
      [&] { return sorted_copy(words, std::less())[words.size() / 2].size(); });
  race(
      "strings grouping_by" + on,
      [&] { return ns::from(words).collect(ns::grouping_by(std::identity(), ns::counting())).size(); },
      summed(words, [counts = std::unordered_map<std::string, u64>()](const std::string& x) mutable {
        return counts[x]++ == 0 ? 1 : 0;
      }));
  race(
      "strings to_vector" + on, [&] { return ns::from(words).to_vector().size(); },
      [&] { return texts(words).size(); });
  race(
      "strings joining" + on, [&] { return ns::from(words).collect(ns::joining()).size(); },
      summed(words, [text = std::string()](const std::string& x) mutable { return text += x, x.size(); }));
  const std::vector<record> records = ns::from(in).map([](u64 x) { return record{x, {}}; }).to_vector();
  race(
      "records sorted_by" + on, [&] { return ns::from(records).sorted_by(&record::key).to_vector()[0].key; },
      [&] { return sorted_copy(records, [](const record& a, const record& b) { return a.key < b.key; })[0].key; });
  race(
      "groups of vectors" + on,
      [&] { return ns::from(in).collect(ns::grouping_by([](u64 x) { return x % 1000; })).size(); },
      summed(in, [groups = std::unordered_map<u64, numbers>()](u64 x) mutable {
        numbers& group = groups[x % 1000];
        group.push_back(x);
        return group.size() == 1 ? 1 : 0;
      }));
}

void race_at(u64 size) {
  const auto made = [&](const std::function<u64(u64)>& make) { return ns::range(0, size).map(make).to_vector(); };
  const std::string of = " x " + std::to_string(size);
  const numbers random = made([](u64 i) { return mix(i + 12345); });
  race_stages(of, random);
  race_objects(of, random);
  race_keys(", random" + of, random);
  race_keys(", sorted" + of, made([](u64 i) { return i; }));
  race_keys(", reversed" + of, made([&](u64 i) { return size - i; }));
  race_keys(", all equal" + of, made([](u64) { return 7; }));
  race_keys(", high bits" + of, made([](u64 i) { return mix(i) << 50U; }));
  race_keys(", Zipf" + of,
            made([&](u64 i) { return static_cast<u64>(std::pow(size, static_cast<double>(mix(i)) / 0x1p64)); }));
}

}  // namespace

int main(int argc, char** argv) {
  const texts sizes = argc > 1 ? texts(argv + 1, argv + argc) : texts{"100", "100000", "10000000"};
  for (const std::string& size : sizes) {
    race_at(std::max<u64>(std::stoul(size), 100));
    std::printf("speed-up      ours µs      loop µs\n");
    for (const auto& [speed_up, line] : std::exchange(results, {})) std::printf("%8.2f %s\n", speed_up, line.c_str());
  }
  return all_agree ? 0 : 1;
}
