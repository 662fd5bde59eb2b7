#include <deque>
#include <set>
#include <unordered_map>

#include "sweep.hpp"

namespace sweep {
namespace {

constexpr auto last_digits = [](u64 x) { return x % 1000; };
constexpr auto is_odd = [](u64 x) { return x % 2 == 1; };

u64 collected(const auto& in, ns::collector auto recipe) { return ns::from(in).collect(std::move(recipe)); }
u64 size_of(const auto& in, ns::collector auto recipe) { return ns::from(in).collect(std::move(recipe)).size(); }

void race_containers(u64 size) {
  data<numbers> random = random_numbers(std::min(size, most_objects));
  race("to<deque>", random, JOB(size_of(in, ns::to<std::deque>())), JOB(std::deque<u64>(in.begin(), in.end()).size()));
  race("to<set> of 1000", random, JOB(size_of(in, ns::mapping(last_digits, ns::to<std::set>()))),
       summed([seen = std::set<u64>()](u64 x) mutable { return seen.insert(last_digits(x)).second; }));
  race("to_map", random, JOB(size_of(in, ns::to_map(std::identity(), halved))),
       summed([map = std::unordered_map<u64, u64>()](u64 x) mutable { return map.emplace(x, halved(x)).second; }));
  race("grouping_by into vectors", random, JOB(size_of(in, ns::grouping_by(last_digits))),
       summed([groups = std::unordered_map<u64, numbers>()](u64 x) mutable {
         numbers& group = groups[last_digits(x)];
         group.push_back(x);
         return group.size() == 1;
       }));
  race("partitioning_by", random, JOB(ns::from(in).collect(ns::partitioning_by(is_odd)).at(true).size()),
       summed([sides = std::array<numbers, 2>()](u64 x) mutable { return sides[x % 2].push_back(x), x % 2; }));

  data<texts> strings = words(size);
  race("joining", strings, JOB(size_of(in, ns::joining())),
       summed([text = std::string()](const std::string& x) mutable { return text += x, x.size(); }));
}

}  // namespace

void race_collectors(u64 size) {
  race_containers(size);
  data<numbers> random = random_numbers(size);
  race("mapping", random, JOB(collected(in, ns::mapping(halved, wrapping_sum()))), summed(halved));
  race("filtering", random, JOB(collected(in, ns::filtering(is_odd, ns::counting()))), summed(is_odd));
  const auto with_half = [](u64 x) { return std::array{x, x >> 1U}; };
  race("flat_mapping", random, JOB(collected(in, ns::flat_mapping(with_half, wrapping_sum()))),
       summed([](u64 x) { return x + (x >> 1U); }));
  race("teeing", random,
       JOB(collected(in, ns::teeing(wrapping_sum(), ns::mapping(halved, wrapping_sum()), std::plus()))),
       summed([](u64 x) { return x + (x >> 1U); }));
  race("collecting_and_then", random, JOB(collected(in, ns::collecting_and_then(wrapping_sum(), halved))),
       JOB(halved(summed()(in))));
  const auto low_bits = [](u64 x) { return x % 1024; };
  race("averaging", random, JOB(static_cast<u64>(*ns::from(in).collect(ns::averaging(low_bits)))),
       JOB(summed(low_bits)(in) / in.size()));

  using histogram = std::array<u64, 256>;
  const auto count = [](histogram& counts, u64 x) { ++counts[x % 256]; };
  const auto merge = [](histogram& counts, const histogram& later) {
    std::ranges::transform(counts, later, counts.begin(), std::plus());
  };
  race("make_collector", random, JOB(ns::from(in).collect([] { return histogram(); }, count, merge)[7]),
       [&](const numbers& in) {
         histogram counts{};
         for (const u64 x : in) count(counts, x);
         return counts[7];
       });
}

}  // namespace sweep
