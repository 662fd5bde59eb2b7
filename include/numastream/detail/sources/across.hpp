#pragma once

#include <cstddef>

#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

/// True if a stage of the pipeline runs all that is before it, and is then a source.
template <node Node>
consteval bool has_barrier() {
  if constexpr (requires(Node& node) { []<class Upstream>(stage<Upstream>& /*base*/) {}(node); }) {
    return has_barrier<decltype(Node::upstream)>();
  } else {
    return requires(Node& node) { node.upstream; };
  }
}

/// Marks the source that ranks share. Every rank builds and opens the whole pipeline, and pushes only its own blocks.
template <node Source>
struct across_node : stage<Source> {
  static_assert(!Source::shape.sequenced && !Source::shape.across_ranks && !has_barrier<Source>(),
                "numastream: ranks cannot share this stream, because it must be read from its start. Call across() "
                "directly on a source that can be entered anywhere: a range, an array, a stored collection or lines");
  static constexpr detail::shape shape =
      Source::shape.with(&detail::shape::across_ranks, true).with(&detail::shape::needs_rounds, true);

  void settle(rounds& round, interval /*positions*/) {
    if constexpr (shape.reads_block) {
      round.skim_with([this](const block& at) { return push_block(*this, at, [](auto&& /*item*/) { return true; }); });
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
