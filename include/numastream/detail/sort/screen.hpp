#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>

#include "numastream/detail/sort/sort.hpp"

namespace numastream::detail {

/// Turns away the elements that do not come before a threshold. Without one it admits all.
/// It is copied into the loop, where a numeric threshold stays in a register. For those, `beats` is the
/// same test for a caller that knows there is a threshold.
template <class T, class Less>
struct screen {
  screen() = default;
  screen(const Less& /*less*/, const T& threshold) : bar(std::addressof(threshold)) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return bar == nullptr || less(item, *bar);
  }

  const T* bar = nullptr;
};

template <class T, class Less>
  requires ordinal_key<sort_key_t<Less, T>> && std::integral<sort_key_t<Less, T>>
struct screen<T, Less> {
  screen() = default;
  screen(const Less& less, const T& threshold)
      : mask(ordinal_mask<sort_key_t<Less, T>>(less.order) ^ top_bit), bar(rank_of(less, threshold)), open(false) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return beats(less, item) || open;
  }
  [[nodiscard]] NUMASTREAM_INLINE bool beats(const Less& less, const T& item) const {
    return rank_of(less, item) < bar;
  }

  // Signed, because AVX2 compares only those.
  [[nodiscard]] NUMASTREAM_INLINE std::int64_t rank_of(const Less& less, const T& item) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(+std::invoke(less.key, item)) ^ mask);
  }

  std::uint64_t mask = 0;
  std::int64_t bar = 0;
  bool open = true;
};

/// It admits NaN too, which only costs time.
template <class T, class Less>
  requires std::floating_point<sort_key_t<Less, T>>
struct screen<T, Less> {
  using key = sort_key_t<Less, T>;

  screen() = default;
  screen(const Less& less, const T& threshold)
      : sign(less.order == ascending ? 1 : -1), bar(sign * std::invoke(less.key, threshold)) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const { return beats(less, item); }
  [[nodiscard]] NUMASTREAM_INLINE bool beats(const Less& less, const T& item) const {
    return !(sign * std::invoke(less.key, item) >= bar);
  }

  key sign = 1;
  key bar = std::numeric_limits<key>::quiet_NaN();
};

}  // namespace numastream::detail
