#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/types/convert.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {

__extension__ using int128 = __int128;

template <class T>
concept summable = std::floating_point<T> || (std::integral<T> && sizeof(T) <= sizeof(std::uint64_t));

template <std::integral T>
constexpr bool fits_in(int128 total) noexcept {
  return total >= std::numeric_limits<T>::min() && total <= std::numeric_limits<T>::max();
}

/// A total that does not fit throws `error` if `Checked`, and otherwise wraps.
template <std::integral T, bool Checked>
T narrowed(int128 total) {
  if (Checked && !fits_in<T>(total)) throw_not_representable(static_cast<long double>(total), type_name<T>());
  return static_cast<T>(total);
}

/// The sum of up to 2^31 integers, in a form that vectorises. If it `Wraps`, it is right only modulo 2^64.
template <std::integral T, bool Wraps = false>
class integer_tally {
 public:
  NUMASTREAM_INLINE void add(T value) noexcept {
    const auto bits = static_cast<std::uint64_t>(+value);
    wrapped_ += bits;
    if constexpr (may_overflow) high_halves_ += ((bits ^ bias) >> 32U) - (bias >> 32U);
  }

  [[nodiscard]] NUMASTREAM_INLINE int128 exact() const noexcept {
    if constexpr (!may_overflow) return static_cast<std::int64_t>(wrapped_);
    const std::uint64_t low_halves = wrapped_ - (high_halves_ << 32U);
    return (int128{static_cast<std::int64_t>(high_halves_)} * (int128{1} << 32U)) + low_halves;
  }

 private:
  static constexpr bool may_overflow = sizeof(T) == sizeof(std::int64_t) && !Wraps;
  // AVX2 has no signed 64-bit shift, so a signed value is moved up by 2^63 and back.
  static constexpr std::uint64_t bias = std::is_signed_v<T> ? std::uint64_t{1} << 63U : 0;

  std::uint64_t wrapped_ = 0;
  std::uint64_t high_halves_ = 0;
};

/// An exact sum of integers.
template <std::integral T>
class integer_total {
 public:
  NUMASTREAM_INLINE void add(T value) noexcept { total_ += value; }
  void add(const integer_total& other) noexcept { total_ += other.total_; }
  template <bool Wraps>
  NUMASTREAM_INLINE void add(const integer_tally<T, Wraps>& tally) noexcept {
    total_ += tally.exact();
  }

  [[nodiscard]] int128 exact() const noexcept { return total_; }
  [[nodiscard]] auto value() const {
    using result = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    if (!fits_in<result>(total_)) {
      throw error(std::is_signed_v<T>
                      ? "the sum does not fit in a signed 64-bit integer: map the elements to double to sum them"
                      : "the sum does not fit in an unsigned 64-bit integer: map the elements to double to sum them, "
                        "or, for a sum that is meant to wrap, use reduce(std::uint64_t{0}, std::plus())");
    }
    return static_cast<result>(total_);
  }
  [[nodiscard]] double divided_by(std::size_t count) const noexcept {
    return static_cast<double>(total_) / static_cast<double>(count);
  }

 private:
  int128 total_ = 0;
};

/// A sum in `double` that carries the rounding error of every addition (Knuth's two-sum).
/// Huge numbers are added apart, in larger units, since the end result or the mean may be finite where a partial sum is
/// not.
class compensated_total {
 public:
  NUMASTREAM_INLINE void add(double value) noexcept {
    if (!(__builtin_fabs(value) < least_huge)) [[unlikely]] {
      add_huge(std::exchange(value, 0) / huge_unit);
    }
    error_ += add_exactly(sum_, value);
  }
  void add(const compensated_total& other) noexcept {
    error_ += add_exactly(sum_, other.sum_);
    error_ += other.error_;
    if (other.huge_ != 0) add_huge(other.huge_);
  }

  [[nodiscard]] double value() const noexcept { return divided_by(1); }
  [[nodiscard]] double divided_by(std::size_t count) const noexcept {
    const auto divisor = static_cast<double>(count);
    if (huge_ == 0) return (sum_ + error_) / divisor;
    return (huge_ + ((sum_ + error_) / huge_unit)) / divisor * huge_unit;
  }

 private:
  // Neither sum can overflow within 2^64 additions.
  static constexpr double least_huge = 0x1p958;
  static constexpr double huge_unit = 0x1p66;

  /// Returns what rounding has left out of `sum`.
  NUMASTREAM_INLINE static double add_exactly(double& sum, double value) noexcept {
    double before = sum;
#ifdef __x86_64__
    asm("" : "+x"(before));  // Or GCC copies the new sum instead, and each addition waits for that copy too.
#endif
    sum += value;
    const double added = sum - before;
    return (before - (sum - added)) + (value - added);
  }

  NUMASTREAM_INLINE void add_huge(double units) noexcept {
    // A larger error belongs to a sum far beyond any double, and after an infinity it is NaN.
    const double error = add_exactly(huge_, units) * huge_unit;
    if (__builtin_fabs(error) < 0x1p990) error_ += error;
  }

  double sum_ = 0;
  double huge_ = 0;
  double error_ = 0;
};

/// A total or a tally, and how many numbers went into it.
template <class Total>
struct counted {
  NUMASTREAM_INLINE void add(auto value) noexcept {
    total.add(value);
    ++count;
  }
  template <class Other>
  NUMASTREAM_INLINE void merge(const counted<Other>& later) noexcept {
    total.add(later.total);
    count += later.count;
  }
  [[nodiscard]] std::optional<double> average() const noexcept {
    return count == 0 ? std::nullopt : std::optional(total.divided_by(count));
  }

  Total total;
  std::size_t count = 0;
};

template <class T>
struct total_for {
  static_assert(summable<T>,
                "numastream: only numbers of up to 64 bits can be summed or averaged. Map the elements to a number, "
                "or use reduce or joining");
  using type = compensated_total;
};
template <std::integral T>
  requires summable<T>
struct total_for<T> {
  using type = integer_total<T>;
};

template <class T>
using total_t = typename total_for<T>::type;

}  // namespace numastream::detail
