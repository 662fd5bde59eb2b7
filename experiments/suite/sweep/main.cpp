// Times sources, stages, terminals and collectors against the obvious loop, and prints the worst ratios first.
//
//   suite_sweep [SIZE...] [TEXT...]    only the rows whose name holds a TEXT, at 100, 100000 and 100000000 by default
#include <chrono>
#include <cstdio>
#include <map>

#include "sweep.hpp"

namespace sweep {
namespace {

texts filters;
std::multimap<double, std::string> results;
bool all_agree = true;

// The best of at least two runs, since the first pays for fresh memory.
double best_seconds(const std::function<u64()>& work, u64& answer) {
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

template <class Make>
auto made_by(Make element) {
  return [element](u64 size) {
    std::vector<std::invoke_result_t<Make, u64>> items;
    items.reserve(size);
    for (u64 i = 0; i < size; ++i) items.push_back(element(i));
    return items;
  };
}

}  // namespace

data<numbers> numbers_of(std::string name, u64 size, const std::function<u64(u64)>& element) {
  return {std::move(name), size, made_by(element)};
}

data<numbers> random_numbers(u64 size) {
  return numbers_of("random", size, [](u64 i) { return mix(i + 12345); });
}

data<texts> words(u64 size) {
  const auto word = [](u64 i) {
    return (i % 8 == 0 ? "a longer item/number " : "item/") + std::to_string(mix(i) % 50'000);
  };
  return {"strings", std::min(size, most_objects), made_by(word)};
}

data<std::vector<record>> records(u64 size) {
  return {"64-byte records", std::min(size, most_objects), made_by([](u64 i) { return record{mix(i), {i}}; })};
}

bool is_wanted(const std::string& row) {
  return filters.empty() ||
         std::ranges::any_of(filters, [&](const std::string& text) { return row.find(text) != std::string::npos; });
}

void time_both(const std::string& row, u64 size, const std::function<u64()>& ours, const std::function<u64()>& loop) {
  u64 our_answer = 0;
  u64 loop_answer = 0;
  const double our_time = best_seconds(ours, our_answer);
  const double loop_time = best_seconds(loop, loop_answer);
  all_agree &= our_answer == loop_answer;
  std::array<char, 64> figures{};
  std::snprintf(figures.data(), figures.size(), "%12.1f %12.1f %10lu  ", our_time * 1e6, loop_time * 1e6, size);
  results.emplace(loop_time / our_time, figures.data() + row + (our_answer == loop_answer ? "" : "  WRONG ANSWER"));
}

}  // namespace sweep

int main(int argc, char** argv) {
  using namespace sweep;
  numbers sizes;
  for (const std::string& word : texts(argv + 1, argv + argc)) {
    if (!word.empty() && word.size() < 12 && word.find_first_not_of("0123456789") == std::string::npos) {
      sizes.push_back(std::max<u64>(std::stoul(word), 100));
    } else {
      filters.push_back(word);
    }
  }
  for (const u64 size : sizes.empty() ? numbers{100, 100'000, 100'000'000} : sizes) {
    for (const auto family :
         {race_sources, race_stages, race_stateful_stages, race_terminals, race_collectors, race_keys}) {
      family(size);
    }
    if (results.empty()) return std::fprintf(stderr, "no row has such a name\n"), 2;
    std::printf("speed-up      ours µs      loop µs   elements\n");
    for (const auto& [speed_up, line] : std::exchange(results, {})) std::printf("%8.2f %s\n", speed_up, line.c_str());
    std::fflush(stdout);
  }
  return all_agree ? 0 : 1;
}
