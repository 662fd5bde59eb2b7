#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/collectors/collector.hpp"
#include "numastream/pipeline/update.hpp"

namespace numastream {

/// Tells `make_collector` that neither the order nor the grouping of elements changes the result, to the last bit.
/// It then keeps one state per worker instead of one per block.
inline constexpr std::true_type exact_and_commutative;

namespace detail {

template <class E, class Start, class Add, class Merge, class Finish, class Exact>
struct custom_fold {
  using state = std::decay_t<std::invoke_result_t<const Start&>>;
  static_assert(check_update<Add, state, typename E::reference>() && check_update<Merge, state, state&&>());
  static_assert(check_wide_enough<Add, state, typename E::reference>());
  static_assert(check_safe_to_keep<state, derived_views<E>>() && check_finisher<Finish, state>());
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
