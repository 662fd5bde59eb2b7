#include <deque>
#include <list>
#include <ranges>
#include <set>
#include <span>

#include "sweep.hpp"

namespace sweep {
namespace {

struct halving {
  using value_type = u64;
  std::span<const u64> left;

  std::optional<halving> try_split() {
    if (left.size() < 2) return std::nullopt;
    const std::size_t half = left.size() / 2;
    return halving{std::exchange(left, left.subspan(half)).first(half)};
  }
  bool try_advance(auto&& action) {
    if (left.empty()) return false;
    action(std::exchange(left, left.subspan(1)).front());
    return true;
  }
  void for_each_remaining(auto&& action) {
    for (const u64 x : std::exchange(left, {})) action(x);
  }
  [[nodiscard]] std::size_t estimate_size() const { return left.size(); }
};

template <class Container>
void race_container(const std::string& name, u64 size) {
  data<Container> items{"random", std::min(size, most_objects), [](u64 count) {
                          const numbers values = random_numbers(count).make(count);
                          return Container(values.begin(), values.end());
                        }};
  race(name, items, JOB(ns::from(in).collect(wrapping_sum())), summed());
}

constexpr auto mixed = [](u64 x) { return mix(x); };

}  // namespace

void race_sources(u64 size) {
  race_container<std::deque<u64>>("from(deque)", size);
  race_container<std::list<u64>>("from(list)", size);
  race_container<std::set<u64>>("from(set)", std::min(size, most_objects / 10));

  data<numbers> random = random_numbers(size);
  race("from(vector)", random, JOB(ns::from(in).collect(wrapping_sum())), summed());
  race("from(view)", random, JOB(ns::from(std::span(in) | std::views::reverse).collect(wrapping_sum())), summed());
  race("from(spliterator)", random, JOB(ns::from(halving{in}).collect(wrapping_sum())), summed());
  race("concat", random, JOB(ns::concat(in, ns::from(in).map(halved)).collect(wrapping_sum())),
       JOB(summed()(in) + summed(halved)(in)));
  race("zip", random, JOB(ns::zip(in, in).map(product).collect(wrapping_sum())), summed([](u64 x) { return x * x; }));
  const auto row_sum = [](std::span<const u64> row) { return summed()(row); };
  race("rows", random, JOB(ns::rows(std::span(in).first(in.size() / 20 * 20), 20).map(row_sum).collect(wrapping_sum())),
       JOB(row_sum(std::span(in).first(in.size() / 20 * 20))));

  data<u64> count{"no input", size, std::identity()};
  const auto counted = [](auto term) {
    return [term](u64 last) { return summed(term)(std::views::iota(u64{0}, last)); };
  };
  race("range", count, JOB(ns::range(0U, in).map(mixed).collect(wrapping_sum())), counted(mixed));
  race("iota", count, JOB(ns::iota(u64{0}).map(mixed).limit(in).collect(wrapping_sum())), counted(mixed));
  race("iterate", count, JOB(ns::iterate(u64{1}, mixed).limit(in).collect(wrapping_sum())),
       counted([x = u64{1}](u64 /*i*/) mutable { return std::exchange(x, mix(x)); }));
  const auto next_mixed = [i = u64{0}]() mutable { return mix(i++); };
  race("generate", count, JOB(ns::generate(next_mixed).limit(in).collect(wrapping_sum())), counted(mixed));
}

}  // namespace sweep
