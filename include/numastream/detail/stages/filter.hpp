#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/stages/filter_loop.hpp"

namespace numastream::detail {

template <node Upstream, class Predicate>
struct filter_node : stage<Upstream> {
  static constexpr detail::shape shape = Upstream::shape.filtered();

  extent open(const run& owner) {
    loop = filter_loop(owner);
    return this->upstream.open(owner);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    const auto keeps = [this](reference_of<Upstream>& item) NUMASTREAM_INLINE {
      return static_cast<bool>(detail::call(std::as_const(predicate), item));
    };
    return loop.push(this->upstream, at, lo, hi, keeps, sink);
  }

  Predicate predicate;
  filter_loop loop{};
};

}  // namespace numastream::detail
