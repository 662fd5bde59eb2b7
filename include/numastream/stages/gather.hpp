#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/pipeline/gate.hpp"
#include "numastream/stages/map_multi.hpp"

namespace numastream {
namespace detail {

struct nothing_left {
  void operator()(auto& /*state*/, auto& /*emit*/) const noexcept {}
};

}  // namespace detail

/// A stateful stage of your own, for `stream::gather`. `make_gatherer` describes its parts.
template <class Out, std::invocable Start, callback Integrate, callback Finish>
struct gatherer {
  Start start;
  Integrate integrate;
  Finish finish;
};

/// `start()` makes the state. `integrate(state, element, emit)` sees each element in encounter order, one at a time,
/// and may return false to end the stream. `finish(state, emit)` runs at the end. `emit(out)` passes an `Out`
/// downstream, and returns false once no more is wanted. By default `Out` is the stream's own element type.
template <class Out = void, std::invocable Start, callback Integrate, callback Finish = detail::nothing_left>
gatherer<Out, Start, Integrate, Finish> make_gatherer(Start start, Integrate integrate, Finish finish = {}) {
  return {std::move(start), std::move(integrate), std::move(finish)};
}

namespace detail {

/// The gatherer runs in the block's turn, into a second buffer that is pushed downstream after it.
template <class E, class Output, class Gatherer>
struct gather_rule : gate_rule<E> {
  using output = Output;
  using state = std::decay_t<decltype(std::invoke(std::declval<Gatherer&>().start))>;
  static_assert(check_safe_to_keep<state, derived_views<E>>());
  using scratch = holding<output>;
  static constexpr shape shape_after(shape upstream) { return upstream.expanded(); }

  void open(const run& /*owner*/) { carried.emplace(std::invoke(steps.start)); }

  bool drain(auto& held, scratch& results, const turn& order, auto& sink) {
    if (!order.enter() || ended) return false;
    const auto fill = [&](const block& at, const auto& flush_now) {
      auto keep = [&](typename output::reference result) {
        results.add(std::move(result));
        return !results.full() || flush_now();
      };
      bool open = true;
      emitter<typename output::value, decltype(keep)> emit_result(keep, at, open);
      const bool more = emit_each(
          order, held.size(), [&](std::size_t i) NUMASTREAM_INLINE { return integrate(held[i], emit_result) && open; });
      ended = !more || order.ends_stream();
      if (ended && open && at.wanted()) std::invoke(steps.finish, *carried, emit_result);
      return !ended;
    };
    return fill_and_drain(order.at(), fill, [&](flush reason) {
      if (reason == flush::failure) ended = true;
      if (reason != flush::midway) order.leave();
      const bool more = emit(order, results, 0, results.size(), sink);
      results.clear();
      return more;
    });
  }

  template <class Emit>
  NUMASTREAM_INLINE bool integrate(typename E::reference item, Emit& emit_result) {
    using integrator = decltype(steps.integrate);
    using reference = std::conditional_t<std::invocable<integrator&, state&, typename E::reference, Emit&>,
                                         typename E::reference, looked_at<E>>;
    static_assert(std::invocable<integrator&, state&, reference, Emit&>,
                  "numastream: a gatherer's integrator must take the state by reference, an element, and `auto& emit`");
    if constexpr (std::is_void_v<std::invoke_result_t<integrator&, state&, reference, Emit&>>) {
      std::invoke(steps.integrate, *carried, static_cast<reference>(item), emit_result);
      return true;
    } else {
      return std::invoke(steps.integrate, *carried, static_cast<reference>(item), emit_result);
    }
  }

  Gatherer steps;
  std::optional<state> carried{};
  bool ended = false;
};

template <node Upstream, class Out, class... Parts>
auto make_gather(Upstream upstream, gatherer<Out, Parts...> steps) {
  using input = typename Upstream::output;
  using output = emitted<input, std::conditional_t<std::is_void_v<Out>, typename input::value, Out>>;
  return make_gate(std::move(upstream), gather_rule<input, output, gatherer<Out, Parts...>>{{}, std::move(steps)});
}

}  // namespace detail
}  // namespace numastream
