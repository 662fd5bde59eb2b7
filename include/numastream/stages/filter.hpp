#pragma once

#include <cstddef>

#include "numastream/pipeline/callback.hpp"
#include "numastream/pipeline/node.hpp"

namespace numastream::detail {

template <node Upstream, class Predicate>
struct filter_node : stage<Upstream> {
  using reference = reference_of<Upstream>;
  static constexpr detail::shape shape = Upstream::shape.filtered();

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return this->upstream.push(at, lo, hi, [&](reference item) NUMASTREAM_INLINE {
      return !detail::call(std::as_const(keeps), item) || sink(static_cast<reference>(item));
    });
  }

  Predicate keeps;
};

}  // namespace numastream::detail
