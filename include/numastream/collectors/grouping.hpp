#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/collectors/adapters.hpp"
#include "numastream/collectors/containers.hpp"
#include "numastream/collectors/grouped_map.hpp"
#include "numastream/collectors/groups/grouping_fold.hpp"
#include "numastream/stages/filter_map.hpp"

namespace numastream {
namespace detail {

template <class E, class Predicate, class Downstream>
struct partitioning_fold {
  static_assert(check_predicate<Predicate, E>());
  using side_fold = fold_for<Downstream, E>;
  struct state {
    static constexpr bool keeps_elements = detail::keeps_elements<state_of<side_fold>>;

    state_of<side_fold> no;
    state_of<side_fold> yes;
  };
  static constexpr bool exact = side_fold::exact;

  void open(const run& owner) const { downstream.open(owner); }
  [[nodiscard]] state start() const { return {downstream.start(), downstream.start()}; }
  NUMASTREAM_INLINE void add(state& sides, typename E::reference item) const {
    downstream.add(detail::call(holds, item) ? sides.yes : sides.no, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const {
    downstream.merge(earlier.no, std::move(later.no));
    downstream.merge(earlier.yes, std::move(later.yes));
  }
  [[nodiscard]] auto finish(state&& sides, const run& owner) const {
    std::vector<std::pair<bool, result_of<side_fold>>> both;
    both.reserve(2);
    both.emplace_back(false, downstream.finish(std::move(sides.no), owner));
    both.emplace_back(true, downstream.finish(std::move(sides.yes), owner));
    return grouped_map<bool, result_of<side_fold>>(std::move(both));
  }

  Predicate holds;
  delegating_fold<side_fold> downstream;
};

template <class Key, class Value, class Merge, class Unique>
auto map_recipe(Key key, Value value, Merge merge, Unique uniqueness) {
  auto values = mapping(std::move(value), collecting_and_then(reducing(std::move(merge)), unwrap()));
  return make_recipe<grouping_fold>(std::move(key), std::move(values), uniqueness);
}

}  // namespace detail

/// A `grouped_map` from each `key(element)` to what `downstream` makes of its elements, in encounter order.
/// A key is a number, text, a date, a class with `std::hash` and `==`, or a struct, wrapper or container of keys.
template <callback Key, collector Downstream = decltype(to<std::vector>())>
auto grouping_by(Key key, Downstream downstream = to<std::vector>()) {
  return detail::make_recipe<detail::grouping_fold>(std::move(key), std::move(downstream), std::false_type());
}

/// A `grouped_map` with the keys `false` and `true`, both always present.
template <callback Predicate, collector Downstream = decltype(to<std::vector>())>
auto partitioning_by(Predicate predicate, Downstream downstream = to<std::vector>()) {
  return detail::make_recipe<detail::partitioning_fold>(std::move(predicate), std::move(downstream));
}

/// A `grouped_map` from each `key(element)` to `value(element)`. Throws `error` on a duplicate key.
template <callback Key, callback Value>
auto to_map(Key key, Value value) {
  return detail::map_recipe(
      std::move(key), std::move(value), [](auto& /*first*/, auto&& /*never*/) {}, std::true_type());
}

/// The same, but the values of a key are combined with the associative `merge(earlier, later)`.
template <callback Key, callback Value, callback Merge>
auto to_map(Key key, Value value, Merge merge) {
  return detail::map_recipe(std::move(key), std::move(value), std::move(merge), std::false_type());
}

}  // namespace numastream
