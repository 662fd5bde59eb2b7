#pragma once

#include <optional>

#include "numastream/detail/collectors/summing.hpp"
#include "numastream/statistics.hpp"

namespace numastream::detail {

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

}  // namespace numastream::detail
