#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>

#include "numastream/detail/sort/sort.hpp"

namespace numastream::detail {

/// Admits the elements that come before the last candidate kept so far, or all if it was given none.
/// It is copied into the loop, where a numeric key stays in a register. For those, `beats` is the same test for a
/// caller that knows there is a candidate.
template <class T, class Less>
struct threshold {
  threshold() = default;
  threshold(const Less& /*less*/, const T& last) : bound(std::addressof(last)) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return bound == nullptr || less(item, *bound);
  }

  const T* bound = nullptr;
};

template <class T, class Less>
  requires ordinal_key<sort_key_t<Less, T>> && std::integral<sort_key_t<Less, T>>
struct threshold<T, Less> {
  threshold() = default;
  threshold(const Less& less, const T& last)
      : mask(ordinal_mask<sort_key_t<Less, T>>(less.order) ^ top_bit), bound(signed_ordinal(less, last)), open(false) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return beats(less, item) || open;
  }
  [[nodiscard]] NUMASTREAM_INLINE bool beats(const Less& less, const T& item) const {
    return signed_ordinal(less, item) < bound;
  }

  // Signed, because AVX2 compares only those.
  [[nodiscard]] NUMASTREAM_INLINE std::int64_t signed_ordinal(const Less& less, const T& item) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(+std::invoke(less.key, item)) ^ mask);
  }

  std::uint64_t mask = 0;
  std::int64_t bound = 0;
  bool open = true;
};

/// It admits NaN too, which only costs time.
template <class T, class Less>
  requires std::floating_point<sort_key_t<Less, T>>
struct threshold<T, Less> {
  using key = sort_key_t<Less, T>;

  threshold() = default;
  threshold(const Less& less, const T& last)
      : sign(less.order == ascending ? 1 : -1), bound(sign * std::invoke(less.key, last)) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const { return beats(less, item); }
  [[nodiscard]] NUMASTREAM_INLINE bool beats(const Less& less, const T& item) const {
    return !(sign * std::invoke(less.key, item) >= bound);
  }

  key sign = 1;
  key bound = std::numeric_limits<key>::quiet_NaN();
};

}  // namespace numastream::detail
