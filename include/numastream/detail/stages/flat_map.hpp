#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/detail/sources/flattening.hpp"
#include "numastream/detail/sources/inner.hpp"

namespace numastream::detail {

template <node Upstream, class Function>
struct flat_map_node : stage<Upstream> {
  using types = flattening<Function, typename Upstream::output>;
  using output = typename types::output;
  static constexpr detail::shape shape =
      container<std::remove_cvref_t<typename types::result>> ? Upstream::shape.expanded() : Upstream::shape.unbounded();

  extent open(const run& outer) {
    owner = &outer;
    return this->upstream.open(outer);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& outer, std::size_t lo, std::size_t hi, Sink&& sink) {
    if constexpr (sums_bursts<Sink> && Upstream::shape.at_most_one && !Upstream::shape.needs_own_blocks()) {
      // A sum's burst has room for far more than one element per position, and takes them in any order.
      return sink.burst(lo, hi, [&](auto&& near, std::size_t from, std::size_t to) NUMASTREAM_INLINE {
        return push_each(outer, from, to, sink, near);
      });
    } else {
      return push_each(outer, lo, hi, sink, sink);
    }
  }

  /// Short inner streams may go to `near` instead of `sink`.
  template <class Sink, class Near>
  NUMASTREAM_INLINE bool push_each(const block& outer, std::size_t lo, std::size_t hi, Sink& sink, Near& near) {
    const block at = inner_block(outer);
    const run inner_run = owner->inner();
    return this->upstream.push(outer, lo, hi, [&](reference_of<Upstream> item) NUMASTREAM_INLINE {
      using result = typename types::result;
      result&& expanded = detail::call(std::as_const(function), static_cast<reference_of<Upstream>>(item));
      if constexpr (any_stream<result> || indexable<result>) {
        auto inner = inner_node_of(std::forward<result>(expanded));
        const extent positions = inner.open(inner_run);
        constexpr detail::shape inner_shape = types::inner_node::shape;
        if constexpr (sink_kind_of<Near> == sink_kind::vector && inner_shape.at_most_one &&
                      !inner_shape.needs_own_blocks()) {
          if (positions.size < short_inner) [[likely]]
            return inner.push(at, 0, positions.size, near);
        }
        return push_inner(inner, positions, inner_run, at, sink);
      } else {
        return push_inner_range(std::forward<result>(expanded), at, sink);
      }
    });
  }

  Function function;
  const run* owner = nullptr;
};

}  // namespace numastream::detail
