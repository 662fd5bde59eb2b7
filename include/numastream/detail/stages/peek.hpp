#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

template <node Upstream, class Action>
struct peek_node : stage<Upstream> {
  static constexpr detail::shape shape = Upstream::shape.with(&detail::shape::is_watched, true);

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return this->upstream.push(at, lo, hi, [&](reference_of<Upstream> item) NUMASTREAM_INLINE {
      static_cast<void>(detail::call(std::as_const(action), item));
      return sink(static_cast<reference_of<Upstream>>(item));
    });
  }

  Action action;
};

}  // namespace numastream::detail
