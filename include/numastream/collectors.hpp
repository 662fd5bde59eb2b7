#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/concepts.hpp"
#include "numastream/detail/collectors/adapters.hpp"
#include "numastream/detail/collectors/containers.hpp"
#include "numastream/detail/collectors/custom.hpp"
#include "numastream/detail/collectors/extremes.hpp"
#include "numastream/detail/collectors/grouping.hpp"
#include "numastream/detail/collectors/partitioning.hpp"
#include "numastream/detail/collectors/reducing.hpp"
#include "numastream/detail/collectors/statistics.hpp"
#include "numastream/detail/collectors/summing.hpp"
#include "numastream/grouped_map.hpp"
#include "numastream/statistics.hpp"

// What `stream::collect` takes.
namespace numastream {

/// The number of elements, as a `std::size_t`.
inline auto counting() { return detail::make_recipe<detail::counting_fold>(); }

/// The sum of `function(element)`. Integers give an `int64_t` or a `uint64_t`, and throw `error` only if the true
/// total does not fit. Floating-point sums are compensated, in `double`.
template <callback Function = std::identity>
auto summing(Function function = {}) {
  return detail::make_recipe<detail::summing_fold>(std::move(function));
}

/// The `statistics` of `function(element)`.
template <callback Function = std::identity>
auto summarizing(Function function = {}) {
  return detail::make_recipe<detail::summarizing_fold>(std::move(function));
}

/// The mean of `function(element)`, in a `std::optional<double>` that is empty if there are no elements.
template <callback Function = std::identity>
auto averaging(Function function = {}) {
  return detail::make_recipe<detail::averaging_fold>(std::move(function));
}

/// The first element with the least `key(element)`, in a `std::optional`. NaN is greater than any number.
template <callback Key = std::identity>
auto min_by(Key key = {}) {
  return detail::make_recipe<detail::extreme_fold>(std::move(key), std::false_type());
}

/// The first element with the greatest `key(element)`, in a `std::optional`. NaN is greater than any number.
template <callback Key = std::identity>
auto max_by(Key key = {}) {
  return detail::make_recipe<detail::extreme_fold>(std::move(key), std::true_type());
}

/// Combines the elements with an associative `operation`, in encounter order. Empty if there are none.
template <callback Operation>
auto reducing(Operation operation) {
  return detail::make_recipe<detail::reducing_fold>(detail::no_identity(), std::move(operation));
}

/// Combines `identity` and the elements with an associative `operation`, in encounter order.
template <std::copy_constructible T, callback Operation>
auto reducing(T identity, Operation operation) {
  return detail::make_recipe<detail::reducing_fold>(std::move(identity), std::move(operation));
}

/// The elements in a `Container`, such as `to<std::set<int>>()`, added in encounter order.
template <std::default_initializable Container>
auto to() {
  return detail::make_recipe<detail::container_fold>(detail::named_container<Container>());
}

/// The same, with the element type deduced: `to<std::set>()`, or `to<std::map>()` for pairs.
template <template <class...> class Container>
auto to() {
  return detail::make_recipe<detail::container_fold>(detail::deduced_container<Container>());
}

/// The strings or characters in one `std::string`, with `delimiter` between them.
inline auto joining(std::string_view delimiter = {}, std::string_view prefix = {}, std::string_view suffix = {}) {
  return detail::make_recipe<detail::joining_fold>(std::string(delimiter), std::string(prefix), std::string(suffix));
}

/// Gives `downstream` the result of `function` for each element.
template <callback Function, collector Downstream>
auto mapping(Function function, Downstream downstream) {
  return detail::make_recipe<detail::mapping_fold>(std::move(downstream), std::move(function));
}

/// Gives `downstream` the contents of the range or stream that `function` returns for each element.
template <callback Function, collector Downstream>
auto flat_mapping(Function function, Downstream downstream) {
  return detail::make_recipe<detail::flat_mapping_fold>(std::move(downstream), std::move(function));
}

/// Gives `downstream` the elements that satisfy `predicate`. Unlike `filter`, it leaves a group that has none.
template <callback Predicate, collector Downstream>
auto filtering(Predicate predicate, Downstream downstream) {
  return detail::make_recipe<detail::filtering_fold>(std::move(downstream), std::move(predicate));
}

/// `finisher` of the result of `downstream`.
template <collector Downstream, callback Finisher>
auto collecting_and_then(Downstream downstream, Finisher finisher) {
  return detail::make_recipe<detail::finishing_fold>(std::move(downstream), std::move(finisher));
}

/// Gives each element to both collectors, and returns `merger` of their results: by default, a `std::pair`.
template <collector First, collector Second, callback Merger = detail::make_pair>
auto teeing(First first, Second second, Merger merger = {}) {
  return detail::make_recipe<detail::teeing_fold>(std::move(first), std::move(second), std::move(merger));
}

/// Short for `mapping(function, reducing(identity, operation))`.
template <std::copy_constructible T, callback Function, callback Operation>
auto reducing(T identity, Function function, Operation operation) {
  return mapping(std::move(function), reducing(std::move(identity), std::move(operation)));
}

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

namespace detail {

template <class Key, class Value, class Merge, class Unique>
auto map_recipe(Key key, Value value, Merge merge, Unique uniqueness) {
  auto values = mapping(std::move(value), collecting_and_then(reducing(std::move(merge)), unwrap()));
  return make_recipe<grouping_fold>(std::move(key), std::move(values), uniqueness);
}

}  // namespace detail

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

/// Tells `make_collector` that neither the order nor the grouping of elements changes the result, to the last bit.
/// It then keeps one state per worker instead of one per block.
inline constexpr std::true_type exact_and_commutative;

/// A collector of your own. `start()` makes an empty state, `add(state, element)` extends it,
/// `merge(earlier, later)` joins the states of neighbouring blocks, and `finish(state)` makes the result.
/// `add` and `merge` either change their first argument in place or return the new state.
template <std::invocable Start, callback Add, callback Merge, callback Finish = std::identity, bool Exact = false>
auto make_collector(Start start, Add add, Merge merge, Finish finish = {}, std::bool_constant<Exact> exactness = {}) {
  return detail::make_recipe<detail::custom_fold>(std::move(start), std::move(add), std::move(merge), std::move(finish),
                                                  exactness);
}

}  // namespace numastream
