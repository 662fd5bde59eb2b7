#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/stages/compaction.hpp"

namespace numastream::detail {

template <node Upstream, class Predicate>
struct filter_node : stage<Upstream> {
  using reference = reference_of<Upstream>;
  static constexpr detail::shape shape = Upstream::shape.filtered();

  extent open(const run& owner) {
    // In a sequential run a predicate may rely on what later stages did with the element before.
    if (owner.settings().sequential) chunk = 1;
    return this->upstream.open(owner);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    const auto keeps = [&](reference& item) NUMASTREAM_INLINE {
      return static_cast<bool>(detail::call(std::as_const(predicate), item));
    };
    if constexpr (compactable<Upstream> && sink_kind_of<Sink> == sink_kind::general) {
      return push_compacted(this->upstream, at, lo, hi, chunk, keeps, sink);
    } else {
      const auto filtering = [&]<class Next>(Next& next) NUMASTREAM_INLINE {
        return [keeps, &next, zero = opaque_zero<sink_kind_of<Next>>()](reference item) NUMASTREAM_INLINE {
          return std::uint64_t{keeps(item)} == zero || next(static_cast<reference>(item));
        };
      };
      return this->upstream.push(at, lo, hi, in_front_of(sink, filtering));
    }
  }

  Predicate predicate;
  std::size_t chunk = compaction_chunk;
};

}  // namespace numastream::detail
