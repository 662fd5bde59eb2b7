#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

template <class Seed>
auto grow_from(const Seed& seed) {
  if constexpr (std::invocable<const Seed&>) {
    return std::invoke(seed);
  } else {
    return seed;
  }
}

template <node Upstream, class Seed, class Function>
struct map_with_node : stage<Upstream> {
  using state = decltype(grow_from(std::declval<const Seed&>()));
  using input = typename Upstream::output;
  using argument = std::conditional_t<std::invocable<const Function&, state&, typename input::reference>,
                                      typename input::reference, looked_at<input>>;
  static_assert(std::invocable<const Function&, state&, argument>,
                "numastream: map_with's function must take the worker's state by reference, and then an element");
  static_assert(check_safe_to_keep<state, derived_views<input>>());
  // The result may be a view into the state.
  using output = element<std::invoke_result_t<const Function&, state&, argument>&&,
                         shorter<derived_views<input>, fleeting<state>>>;

  extent open(const run& owner) {
    states = per_seat<std::unique_ptr<state>>(owner);
    return this->upstream.open(owner);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    std::unique_ptr<state>& own = states[at.seat];
    // NOLINTNEXTLINE(modernize-make-unique): this way the state need not be movable.
    if (!own) own.reset(new state(grow_from(seed)));
    return this->upstream.push(at, lo, hi, [&](reference_of<Upstream> item) NUMASTREAM_INLINE {
      return sink(std::invoke(std::as_const(function), *own, static_cast<argument>(item)));
    });
  }

  Seed seed;
  Function function;
  per_seat<std::unique_ptr<state>> states{};
};

}  // namespace numastream::detail
