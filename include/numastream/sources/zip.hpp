#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "numastream/pipeline/paired.hpp"
#include "numastream/sources/from.hpp"

namespace numastream {
namespace detail {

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
    return first.address != nullptr || first.node != no_node ? first : second.home_of(position);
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

}  // namespace detail

/// Pairs of the elements at the same positions, up to the end of the shorter. Borrowed elements stay references.
template <streamable A, streamable B>
auto zip(A&& first, B&& second) {
  return detail::combine(
      std::forward<A>(first), std::forward<B>(second), []<class First, class Second>(First a, Second b) {
        static_assert(
            First::shape.indexed() && Second::shape.indexed(),
            "numastream: zip needs streams whose element i can be found without reading the others, which is "
            "not so after filter, flat_map and the like. Store that stream first: ns::from(stream.to_array())");
        return detail::zip_node<First, Second>{{std::move(a)}, std::move(b)};
      });
}

}  // namespace numastream
