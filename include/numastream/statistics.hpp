#pragma once

#include <cstddef>
#include <limits>
#include <optional>

#include "numastream/detail/collectors/totals.hpp"
#include "numastream/detail/keys/ordering.hpp"

namespace numastream {

/// The count, sum, least, greatest and mean of some numbers. NaN is greater than any number.
template <detail::summable T>
class statistics {
 public:
  NUMASTREAM_INLINE void add(T value) noexcept {
    sum_.add(value);
    widen(value, value);
  }
  void merge(const statistics& later) noexcept {
    sum_.merge(later.sum_);
    widen(later.min_, later.max_);
  }

  [[nodiscard]] std::size_t count() const noexcept { return sum_.count; }
  /// As `summing` gives it.
  [[nodiscard]] auto sum() const { return sum_.total.value(); }
  [[nodiscard]] std::optional<T> min() const noexcept { return unless_empty(min_); }
  [[nodiscard]] std::optional<T> max() const noexcept { return unless_empty(max_); }
  /// Right even where the sum does not fit.
  [[nodiscard]] std::optional<double> average() const noexcept { return sum_.average(); }

 private:
  using limits = std::numeric_limits<T>;

  NUMASTREAM_INLINE void widen(T low, T high) noexcept {
    min_ = detail::sorts_before(low, min_) ? low : min_;
    max_ = detail::sorts_before(max_, high) ? high : max_;
  }

  [[nodiscard]] std::optional<T> unless_empty(T value) const noexcept {
    return count() > 0 ? std::optional<T>(value) : std::nullopt;
  }

  detail::counted<detail::total_t<T>> sum_;
  T min_ = limits::has_quiet_NaN ? limits::quiet_NaN() : limits::max();
  T max_ = limits::has_infinity ? -limits::infinity() : limits::min();
};

}  // namespace numastream
