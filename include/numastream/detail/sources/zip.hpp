#pragma once

#include <algorithm>
#include <cstddef>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/pipeline/paired.hpp"

namespace numastream::detail {

template <node First, node Second>
struct zip_node : stage<First> {
  using output = paired<typename First::output, typename Second::output>;

  extent open(const run& owner) {
    extent positions = this->upstream.open(owner);
    const extent others = second.open(owner);
    positions.size = std::min(positions.size, others.size);
    positions.smallest_block = std::max(positions.smallest_block, others.smallest_block);
    return positions;
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    const home first = this->upstream.home_of(position);
    return first.is_known() ? first : second.home_of(position);
  }

  void account(const block& at, std::size_t lo, std::size_t hi) {
    this->upstream.account(at, lo, hi);
    second.account(at, lo, hi);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    std::size_t next = lo;
    return this->upstream.push(at, lo, hi, [&](reference_of<First> a) NUMASTREAM_INLINE {
      const std::size_t position = next++;
      return second.push(at, position, position + 1, [&](reference_of<Second> b) NUMASTREAM_INLINE {
        return sink(typename output::value(static_cast<reference_of<First>>(a), static_cast<reference_of<Second>>(b)));
      });
    });
  }

  Second second;
};

}  // namespace numastream::detail
