#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "numastream/concepts.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {

template <countable T>
struct integers_node : source {
  using output = element<T&&>;

  [[nodiscard]] extent open(const run& /*owner*/) const { return array_extent(size); }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) const {
    // Unsigned, so that stepping past the last value cannot overflow.
    auto next = static_cast<std::make_unsigned_t<T>>(static_cast<std::uint64_t>(first) + lo);
    for (; lo < hi; ++lo, ++next) {
      if (!sink(static_cast<T>(next))) return false;
    }
    return true;
  }

  T first;
  std::size_t size;
};

/// Counts up without end, and throws where it would wrap round.
template <countable T>
struct iota_node : integers_node<T> {
  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) const {
    const std::uint64_t last =
        static_cast<std::uint64_t>(std::numeric_limits<T>::max()) - static_cast<std::uint64_t>(this->first);
    const bool overflows = lo < hi && hi - 1 > last;
    if (!integers_node<T>::push(at, lo, overflows ? last + 1 : hi, sink)) return false;
    if (overflows) throw error("iota has run past the largest value of its type: start it from a wider one");
    return true;
  }
};

/// The integers from `first` up to `last`, in the bounds' common type.
template <countable A, countable B>
auto integers_between(A first, B last, bool closed) {
  using T = std::common_type_t<A, B>;
  if (closed ? std::cmp_greater(+first, +last) : std::cmp_greater_equal(+first, +last)) {
    return integers_node<T>{{}, 0, 0};
  }
  if (std::is_unsigned_v<T> && std::cmp_less(+first, 0)) {
    throw error("the range starts at " + std::to_string(first) + " but its end is unsigned: make both bounds signed");
  }
  const std::uint64_t gap = static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first);
  if (gap >= endless - (closed ? 1 : 0)) throw error("a range may have at most 2^64 - 2 elements");
  return integers_node<T>{{}, static_cast<T>(first), gap + (closed ? 1 : 0)};
}

}  // namespace numastream::detail
