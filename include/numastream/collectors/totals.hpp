#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "numastream/error.hpp"
#include "numastream/pipeline/owning.hpp"
#include "numastream/support/inline.hpp"

namespace numastream::detail {

__extension__ using int128 = __int128;

template <class T>
concept summable = std::floating_point<T> || (std::integral<T> && sizeof(T) <= sizeof(std::uint64_t));

/// The sum of one step's integers, in a form that vectorises: up to 2^20 signed ones, or unsigned ones modulo 2^64.
template <std::integral T>
class integer_tally {
 public:
  NUMASTREAM_INLINE void add(T value) noexcept {
    const auto bits = static_cast<std::uint64_t>(+value);
    wrapped_ += bits;
    // AVX2 has no signed 64-bit shift, so the value is moved up by 2^63 and back.
    if constexpr (may_overflow) high_halves_ += ((bits ^ bias) >> 32U) - (bias >> 32U);
  }

  [[nodiscard]] int128 total() const noexcept {
    if constexpr (!may_overflow) return static_cast<std::int64_t>(wrapped_);
    const std::uint64_t low_halves = wrapped_ - (high_halves_ << 32U);
    return (int128{static_cast<std::int64_t>(high_halves_)} * (int128{1} << 32U)) + low_halves;
  }

 private:
  static constexpr bool may_overflow = std::is_signed_v<T> && sizeof(T) == sizeof(std::int64_t);
  static constexpr std::uint64_t bias = std::uint64_t{1} << 63U;

  std::uint64_t wrapped_ = 0;
  std::uint64_t high_halves_ = 0;
};

/// An exact sum of integers.
template <std::integral T>
class integer_total {
 public:
  NUMASTREAM_INLINE void add(T value) noexcept { total_ += value; }
  void add(const integer_total& other) noexcept { total_ += other.total_; }
  void add(const integer_tally<T>& tally) noexcept { total_ += tally.total(); }

  [[nodiscard]] auto value() const {
    if constexpr (std::is_signed_v<T>) {
      if (total_ != static_cast<std::int64_t>(total_)) {
        throw error("the sum does not fit in a signed 64-bit integer: map the elements to double to sum them");
      }
      return static_cast<std::int64_t>(total_);
    } else {
      return static_cast<std::uint64_t>(total_);
    }
  }
  [[nodiscard]] double as_double() const noexcept { return static_cast<double>(total_); }

 private:
  int128 total_ = 0;
};

/// A sum in `double` that carries the rounding error of every addition (Knuth's two-sum).
class compensated_total {
 public:
  NUMASTREAM_INLINE void add(double value) noexcept {
    const double sum = sum_ + value;
    const double added = sum - sum_;
    error_ += (sum_ - (sum - added)) + (value - added);
    sum_ = sum;
  }
  void add(const compensated_total& other) noexcept {
    add(other.sum_);
    error_ += other.error_;
  }

  // Past an infinity the error is NaN, and the plain sum is the answer.
  [[nodiscard]] double value() const noexcept { return __builtin_isfinite(error_) != 0 ? sum_ + error_ : sum_; }
  [[nodiscard]] double as_double() const noexcept { return value(); }

 private:
  double sum_ = 0;
  double error_ = 0;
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

template <std::integral T>
inline constexpr bool numastream::owning<numastream::detail::integer_total<T>> = true;
template <>
inline constexpr bool numastream::owning<numastream::detail::compensated_total> = true;
