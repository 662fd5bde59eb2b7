#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

#include "numastream/collectors/summing.hpp"
#include "numastream/keys/ordering.hpp"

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

namespace detail {

template <class E, class Function>
struct summarizing_fold {
  using state = statistics<typename measured_by<E, Function>::number>;
  static constexpr bool exact = summing_fold<E, Function>::exact;

  [[nodiscard]] static state start() noexcept { return {}; }
  NUMASTREAM_INLINE void add(state& so_far, typename E::reference item) const {
    so_far.add(detail::call(function, item));
  }
  static void merge(state& earlier, const state& later) noexcept { earlier.merge(later); }
  [[nodiscard]] static state finish(const state& total, const run& /*owner*/) noexcept { return total; }

  Function function;
};

template <class E, class Function>
struct averaging_fold {
  using state = counted<typename measured_by<E, Function>::total>;
  static constexpr bool exact = summing_fold<E, Function>::exact;

  [[nodiscard]] static state start() noexcept { return {}; }
  NUMASTREAM_INLINE void add(state& so_far, typename E::reference item) const {
    so_far.add(static_cast<typename measured_by<E, Function>::addend>(detail::call(function, item)));
  }
  static void merge(state& earlier, const state& later) noexcept { earlier.merge(later); }
  [[nodiscard]] static std::optional<double> finish(const state& all, const run& /*owner*/) noexcept {
    return all.average();
  }

  Function function;
};

}  // namespace detail

/// The `statistics` of `function(element)`.
template <callback Function = std::identity>
auto summarizing(Function function = {}) {
  return detail::make_recipe<detail::summarizing_fold>(std::move(function));
}

/// The mean of `function(element)`, in a `std::optional<double>` that is empty if there are no elements.
template <callback Function = std::identity>
auto averaging(Function function = {}) {
  return detail::make_recipe<detail::averaging_fold>(std::move(function));
}

}  // namespace numastream
