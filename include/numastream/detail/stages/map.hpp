#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

template <node Upstream, class Function>
struct map_node : stage<Upstream> {
  using output = mapped<Function, typename Upstream::output>;

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    const auto mapping = [this](auto& next) NUMASTREAM_INLINE {
      return [this, &next](reference_of<Upstream> item) NUMASTREAM_INLINE {
        return next(detail::call(std::as_const(function), static_cast<reference_of<Upstream>>(item)));
      };
    };
    return this->upstream.push(at, lo, hi, in_front_of(sink, mapping));
  }

  Function function;
};

}  // namespace numastream::detail
