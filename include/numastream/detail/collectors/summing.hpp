#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/collectors/totals.hpp"

namespace numastream::detail {

template <class E>
struct counting_fold {
  static constexpr bool exact = true;
  static constexpr bool tally_is_unbounded = true;

  [[nodiscard]] static std::size_t start() noexcept { return 0; }
  [[nodiscard]] static std::size_t start_tally() noexcept { return 0; }
  NUMASTREAM_INLINE static void add(std::size_t& count, typename E::reference /*item*/) noexcept { ++count; }
  static void merge(std::size_t& earlier, std::size_t later) noexcept { earlier += later; }
  [[nodiscard]] static std::size_t finish(std::size_t count, const run& /*owner*/) noexcept { return count; }
};

/// The number that `Function` makes of an `E`.
template <class E, class Function>
struct measured_by {
  static_assert(check_function<Function, looked_at<E>>());
  using number = std::remove_cvref_t<call_result<Function, looked_at<E>>>;
  using total = total_t<number>;
  using addend = std::conditional_t<std::floating_point<number>, double, number>;
};

template <class E, class Function>
struct summing_fold {
  using number = typename measured_by<E, Function>::addend;
  using state = typename measured_by<E, Function>::total;
  static constexpr bool exact = std::integral<number>;

  [[nodiscard]] static state start() noexcept { return {}; }
  [[nodiscard]] static auto start_tally() noexcept
    requires std::integral<number>
  {
    return integer_tally<number>();
  }
  NUMASTREAM_INLINE void add(auto& total, typename E::reference item) const {
    total.add(static_cast<number>(detail::call(function, item)));
  }
  NUMASTREAM_INLINE static void merge(state& earlier, const auto& later) noexcept { earlier.add(later); }
  [[nodiscard]] static auto finish(const state& total, const run& /*owner*/) { return total.value(); }

  Function function;
};

}  // namespace numastream::detail
