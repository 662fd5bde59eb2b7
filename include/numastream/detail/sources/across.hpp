#pragma once

#include <cstddef>

#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

/// The nearest node that does not simply push its upstream: a source, or a barrier.
template <node Node>
auto& origin_of(Node& last) noexcept {
  if constexpr (requires { []<class Upstream>(stage<Upstream>& /*base*/) {}(last); }) {
    return origin_of(last.upstream);
  } else {
    return last;
  }
}

template <class Node>
concept has_barrier = requires(Node& last) { origin_of(last).upstream; };

/// Marks the source that ranks share. Every rank builds and opens the whole pipeline, and pushes only its own blocks.
template <node Source>
struct across_node : stage<Source> {
  static_assert(!Source::shape.sequenced && !Source::shape.across_ranks && !has_barrier<Source>,
                "numastream: ranks cannot share this stream, because it must be read from its start. Call across() "
                "directly on a source that can be entered anywhere: a range, an array, a stored collection or lines");
  static constexpr detail::shape shape =
      Source::shape.with(&detail::shape::across_ranks, true).with(&detail::shape::needs_rounds, true);

  void settle(rounds& round, interval /*positions*/) {
    if constexpr (shape.reads_block) {
      round.skim_with([this](const block& at) {
        return push_block(origin_of(this->upstream), at, [](auto&& /*item*/) { return true; });
      });
    }
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return this->upstream.push(at, lo, hi, sink);
  }

  [[nodiscard]] auto span_of(std::size_t lo, std::size_t hi) const
    requires offers_spans<Source>
  {
    return this->upstream.span_of(lo, hi);
  }
};

}  // namespace numastream::detail
