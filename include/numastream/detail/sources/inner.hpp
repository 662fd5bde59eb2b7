#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/sources/ranges.hpp"

// Pushing all of an inner range or stream within one block of the outer one.
namespace numastream::detail {

/// The block that inner nodes see: they have one seat, and what they read is the callback's business.
inline block inner_block(const block& at) noexcept {
  block inner = at;
  inner.seat = 0;
  inner.signals = nullptr;
  inner.meter = nullptr;
  return inner;
}

/// True for a sum that vectorises, if it is given bursts.
template <class Sink>
concept sums_bursts = sink_kind_of<Sink> == sink_kind::vector && takes_bursts<Sink>;

/// A shorter inner stream is summed in a few vector instructions, which a burst of its own would outweigh.
inline constexpr std::size_t short_inner = 32;

template <node Inner, class Sink>
NUMASTREAM_INLINE inline bool push_inner_step(Inner& inner, const block& at, std::size_t lo, std::size_t hi,
                                              Sink& sink) {
  if constexpr (sums_bursts<Sink>) {
    if (hi - lo >= short_inner) return push_piece(inner, at, lo, hi, sink);
  }
  return inner.push(at, lo, hi, sink);
}

template <node Inner, class Sink>
  requires(!Inner::shape.needs_own_blocks())
NUMASTREAM_INLINE inline bool push_inner(Inner& inner, const extent& positions, const run& /*owner*/, const block& at,
                                         Sink& sink) {
  for (std::size_t done = 0;;) {
    const std::size_t next = done + std::min(positions.size - done, inner_step);
    if (!push_inner_step(inner, at, done, next, sink)) return false;
    done = next;
    if (done == positions.size) return true;
    if (!may_go_on(at, done)) return false;
  }
}

template <node Inner, class Sink>
  requires(Inner::shape.needs_own_blocks())
bool push_inner(Inner& inner, const extent& positions, const run& owner, const block& outer, Sink& sink) {
  // The inner stream also returns false at its own end, which does not end the outer one.
  bool open = true;
  const auto flush_outer = [&] { return open = outer.flush_downstream(); };
  const checkpoint outer_stages{flush_outer, nullptr};
  pace own_pace(inner_step);
  block at = outer;
  at.ordered = true;
  at.pace = &own_pace;
  at.checkpoints = &outer_stages;
  const block_plan plan = block_plan(positions, block_order::in_order).hurry();
  const auto push_one = [&](const block& here) {
    const bool more = push_block(inner, here, [&](reference_of<Inner> item) {
      return open = open && sink(static_cast<reference_of<Inner>>(item));
    });
    return more && (here.hi < checkpoint_interval || flush_outer());
  };
  if constexpr (Inner::shape.needs_rounds) {
    rounds round(owner, plan, at);
    while (open && round.next(inner.round_size())) execute_round(inner, round, push_one);
  } else {
    for (std::size_t index = 0; index < plan.count(); ++index) {
      plan.aim(at, index);
      if (!push_one(at)) break;
    }
  }
  return open && outer.wanted();
}

/// For a range that cannot be indexed.
template <std::ranges::input_range Range, class Sink>
bool push_inner_range(Range&& range, const block& at, Sink& sink) {
  std::size_t done = 0;
  for (auto position = std::ranges::begin(range); position != std::ranges::end(range); ++position) {
    if (!yield_at<range_element_t<Range>>(position, sink)) return false;
    ++done;
    if (done % inner_step == 0 && !may_go_on(at, done)) return false;
  }
  return true;
}

}  // namespace numastream::detail
