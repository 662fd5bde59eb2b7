#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/collectors/collector.hpp"

namespace numastream {

/// Tells `make_collector` that neither the order nor the grouping of elements changes the result, to the last bit.
/// It then keeps one state per worker instead of one per block.
inline constexpr std::true_type exact_and_commutative;

namespace detail {

/// Calls a function that either changes `target` in place or returns its new value.
template <class F, class T, class Other>
NUMASTREAM_INLINE inline void update(const F& function, T& target, Other&& other) {
  const auto apply = [&](auto&& first) NUMASTREAM_INLINE -> decltype(auto) {
    if constexpr (std::invocable<const F&, decltype(first), Other>) {
      return std::invoke(function, std::forward<decltype(first)>(first), std::forward<Other>(other));
    } else {
      return std::invoke(function, std::forward<decltype(first)>(first), other);
    }
  };
  constexpr bool by_value = std::invocable<const F&, T, Other> || std::invocable<const F&, T, Other&>;
  if constexpr (by_value) {
    using result = decltype(apply(std::move(target)));
    if constexpr (std::is_void_v<result>) {
      apply(target);
    } else {
      target = static_cast<T>(apply(std::move(target)));
    }
  } else {
    // It could change `target`, so what it returns counts only if that can be meant as the new value.
    using result = decltype(apply(target));
    using value = std::remove_cvref_t<result>;
    if constexpr (std::same_as<value, T> && std::is_reference_v<result>) {
      result chosen = apply(target);
      if (std::addressof(chosen) == std::addressof(target)) return;
      if constexpr (std::copy_constructible<T>) {
        target = T(chosen);
      } else {
        target = std::move(chosen);
      }
    } else if constexpr (std::same_as<value, T> ||
                         (std::is_arithmetic_v<T> && std::is_arithmetic_v<value> && !std::same_as<value, bool>)) {
      target = static_cast<T>(apply(target));
    } else {
      apply(target);
    }
  }
}

template <class F, class T, class Other>
consteval bool check_update() {
  constexpr bool callable = std::invocable<const F&, T&, Other> || std::invocable<const F&, T&, Other&> ||
                            std::invocable<const F&, T, Other> || std::invocable<const F&, T, Other&>;
  static_assert(callable,
                "numastream: this callback must take two parameters: the result so far, and then an element (or, to "
                "merge, another result). It may not be mutable");
  return callable;
}

template <class E, class Start, class Add, class Merge, class Finish, class Exact>
struct custom_fold {
  using state = std::decay_t<std::invoke_result_t<const Start&>>;
  static_assert(check_update<Add, state, typename E::reference>() && check_update<Merge, state, state&&>());
  static_assert(check_safe_to_keep<state, derived_views<E>>());
  static constexpr bool exact = Exact::value;

  /// Starting and merging a large state, such as a histogram, costs about an element for each of its bytes.
  [[nodiscard]] static std::size_t smallest_block(std::size_t size, const run& /*owner*/) noexcept {
    return exact ? 1 : std::min(size / 64, sizeof(state));
  }
  [[nodiscard]] state start() const { return std::invoke(starter); }
  NUMASTREAM_INLINE void add(state& so_far, typename E::reference item) const {
    detail::update(adder, so_far, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const { detail::update(merger, earlier, std::move(later)); }
  [[nodiscard]] auto finish(state&& total, const run& /*owner*/) const {
    return detail::call(finisher, std::move(total));
  }

  Start starter;
  Add adder;
  Merge merger;
  Finish finisher;
  Exact exactness;
};

}  // namespace detail

/// A collector of your own. `start()` makes an empty state, `add(state, element)` extends it,
/// `merge(earlier, later)` joins the states of neighbouring stretches, and `finish(state)` makes the result.
/// `add` and `merge` either change their first argument in place or return the new state.
template <std::invocable Start, callback Add, callback Merge, callback Finish = std::identity, bool Exact = false>
auto make_collector(Start start, Add add, Merge merge, Finish finish = {}, std::bool_constant<Exact> exactness = {}) {
  return detail::make_recipe<detail::custom_fold>(std::move(start), std::move(add), std::move(merge), std::move(finish),
                                                  exactness);
}

}  // namespace numastream
