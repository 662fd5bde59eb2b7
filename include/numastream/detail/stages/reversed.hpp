#pragma once

#include <utility>

#include "numastream/detail/pipeline/to_array.hpp"
#include "numastream/detail/stages/barrier.hpp"
#include "numastream/detail/stages/slice.hpp"

namespace numastream::detail {

template <node Upstream>
struct reversed_node : strided_stage<Upstream> {
  extent open(const run& owner) {
    const extent positions = this->upstream.open(owner);
    require_an_end<Upstream>(positions);
    this->first = positions.size - 1;
    return positions;
  }
};

template <node Upstream>
struct materialised_node : barrier<Upstream> {
  using barrier<Upstream>::barrier;

  extent open(const run& owner) {
    return this->serve(to_array<typename barrier<Upstream>::item>(this->upstream, owner), owner);
  }
};

template <node Upstream>
auto make_reversed(Upstream upstream) {
  if constexpr (Upstream::shape.indexed()) {
    return reversed_node<Upstream>{{{std::move(upstream)}, static_cast<std::size_t>(-1)}};
  } else {
    return make_reversed(materialised_node<Upstream>(std::move(upstream)));
  }
}

}  // namespace numastream::detail
