#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream {
namespace detail {

/// A collector that has been told its element type. Workers share it.
///
/// `start()` makes a state, `add(state, element)` extends it, `merge(earlier, later)` joins the states of neighbouring
/// blocks, and `finish(state, run)` makes the result. `exact` says that neither order nor grouping changes it.
template <class F>
concept fold = requires(const F& fold, decltype(fold.start())& state, const run& owner) {
  { F::exact } -> std::convertible_to<bool>;
  fold.merge(state, std::move(state));
  fold.finish(std::move(state), owner);
};

template <class F>
using state_of = decltype(std::declval<const F&>().start());
template <class F>
using result_of = decltype(std::declval<const F&>().finish(std::declval<state_of<F>>(), std::declval<const run&>()));

/// A fold that needs more than the states of blocks, or holds one that does. `for_each_sharing(state, visit)` calls
/// `visit(fold, state)` for each of those. See `shared_states`.
template <class F>
concept shares_state = F::shares_state;

/// A fold that prepares for a loop over the stream. `with_adder(state, loop)` calls `loop` with what stands for the
/// state in `add`.
template <class F>
concept has_adder = F::has_adder;

/// A fold whose states are costly to start or to merge asks for fewer blocks of an input that is wanted in any order.
template <class F>
std::size_t smallest_block_for(const F& fold, std::size_t size, const run& owner) {
  if constexpr (requires { fold.smallest_block(size, owner); }) return fold.smallest_block(size, owner);
  return 1;
}

/// A state that grows with every element, so that merging states frees no memory.
template <class State>
concept keeps_elements = State::keeps_elements;

/// What the collector functions return: the arguments of a `Fold`, waiting for the element type.
/// It converts to that aggregate, which is how a collector among the arguments becomes a member too.
template <template <class...> class Fold, class... Args>
class [[nodiscard]] recipe {
 public:
  template <class E>
  using fold_for = Fold<E, Args...>;

  explicit recipe(Args... args) : args_(std::move(args)...) {}

  template <class E>
  operator Fold<E, Args...>() && {
    return std::apply([](Args&... args) { return Fold<E, Args...>{std::move(args)...}; }, args_);
  }

 private:
  std::tuple<Args...> args_;
};

template <template <class...> class Fold, class... Args>
recipe<Fold, Args...> make_recipe(Args... args) {
  return recipe<Fold, Args...>(std::move(args)...);
}

template <class T>
inline constexpr bool is_recipe = false;
template <template <class...> class Fold, class... Args>
inline constexpr bool is_recipe<recipe<Fold, Args...>> = true;

template <class Collector, class E>
using fold_for = typename Collector::template fold_for<E>;

}  // namespace detail

/// What `counting()`, `grouping_by(...)`, `make_collector(...)` and their like return.
template <class C>
concept collector = detail::is_recipe<C>;

}  // namespace numastream
