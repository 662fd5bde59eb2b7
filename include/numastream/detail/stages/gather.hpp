#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/stages/map_multi.hpp"
#include "numastream/gatherer.hpp"

namespace numastream::detail {

/// The gatherer runs in the block's turn, into a second buffer that is pushed downstream after it.
template <class E, class Output, class Gatherer>
struct gather_rule : gate_rule<E> {
  using output = Output;
  using state = std::decay_t<decltype(std::invoke(std::declval<Gatherer&>().start))>;
  static_assert(check_safe_to_keep<state, derived_views<E>>());
  using scratch = holding<output>;
  static constexpr bool may_end_stream = true;
  static constexpr shape shape_after(shape upstream) { return upstream.unbounded(); }

  void open(const run& /*owner*/) { carried.emplace(std::invoke(steps.start)); }

  bool drain(auto& held, scratch& results, const turn& order, auto& sink) {
    if (!order.enter() || ended) return false;
    const auto fill = [&](const block& at, const auto& flush_now) {
      bool open = true;
      const auto steps_over = [&](std::size_t lo, std::size_t hi) {
        return emitting_to(results, at, flush_now, open, [&](auto& emit_result) NUMASTREAM_INLINE {
          return integrate_all(held, lo, hi, emit_result);
        });
      };
      ended = !in_pieces(order.at(), 0, held.size(), steps_over) || order.ends_stream();
      if (ended && open && at.wanted()) {
        emitting_to(results, at, flush_now, open, [&](auto& emit_result) {
          std::invoke(steps.finish, *carried, emit_result);
          return true;
        });
      }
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

  /// Returns `body(emit)`. Plain results go through a cursor in a register, which gets more room when `emit` asks.
  template <class Flush, class Body>
  NUMASTREAM_INLINE static bool emitting_to(scratch& results, const block& at, const Flush& flush_now, bool& open,
                                            const Body& body) {
    const auto run_body = [&]<class Keep, class GoesOn>(const Keep& keep, const GoesOn& goes_on) NUMASTREAM_INLINE {
      bool still_open = true;
      emitter<typename output::value, const Keep, GoesOn> emit_result(keep, goes_on, still_open);
      const bool more = body(emit_result);
      open = still_open;
      return more && open;
    };
    const auto has_room = [&] { return !results.full() || flush_now(); };
    if constexpr (scratch::appends) {
      open = has_room();
      if (!open) return false;
      auto end = results.append(inner_step);
      return run_body(
          [&](typename output::reference result) NUMASTREAM_INLINE { return end.add(std::move(result)), true; },
          [&](std::size_t count) NUMASTREAM_INLINE {
            return end.renew(inner_step, [&has_room, &at, count] { return has_room() && may_go_on(at, count); });
          });
    } else {
      return run_body([&](typename output::reference result) { return results.add(std::move(result)), has_room(); },
                      [&](std::size_t count) { return may_go_on(at, count); });
    }
  }

  template <class Emit>
  NUMASTREAM_INLINE bool integrate_all(auto& held, std::size_t lo, std::size_t hi, Emit& emit_result) {
    // A local stays in a register, while a member might alias the results.
    std::conditional_t<std::is_scalar_v<state>, state, state&> current = *carried;
    bool more = true;
    for (; more && lo < hi; ++lo) more = integrate(current, held[lo], emit_result) && emit_result.is_open();
    if constexpr (std::is_scalar_v<state>) *carried = current;
    return more;
  }

  template <class Emit>
  NUMASTREAM_INLINE bool integrate(state& current, typename E::reference item, Emit& emit_result) {
    using integrator = decltype(steps.integrate);
    using reference = std::conditional_t<std::invocable<integrator&, state&, typename E::reference, Emit&>,
                                         typename E::reference, looked_at<E>>;
    static_assert(std::invocable<integrator&, state&, reference, Emit&>,
                  "numastream: a gatherer's integrator must take the state by reference, an element, and `auto& emit`");
    if constexpr (std::is_void_v<std::invoke_result_t<integrator&, state&, reference, Emit&>>) {
      std::invoke(steps.integrate, current, static_cast<reference>(item), emit_result);
      return true;
    } else {
      return std::invoke(steps.integrate, current, static_cast<reference>(item), emit_result);
    }
  }

  Gatherer steps;
  std::optional<state> carried{};
  bool ended = false;
};

template <node Upstream, class Out, class... Parts>
auto make_gather(Upstream upstream, gatherer<Out, Parts...> steps) {
  static_assert(!Upstream::shape.across_ranks,
                "numastream: gather is not supported across ranks, because its state passes from each element to "
                "the next. Use a collector, or bring the elements together with to_array()");
  using input = typename Upstream::output;
  using state = std::decay_t<std::invoke_result_t<decltype(steps.start)&>>;
  using output = emitted<input, std::conditional_t<std::is_void_v<Out>, typename input::value, Out>, state>;
  return make_gate(std::move(upstream), gather_rule<input, output, gatherer<Out, Parts...>>{{}, std::move(steps)});
}

}  // namespace numastream::detail
