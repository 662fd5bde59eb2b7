#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/pipeline/update.hpp"

namespace numastream::detail {

template <class E, class Start, class Add, class Merge, class Finish, class Exact>
struct custom_fold {
  using state = std::decay_t<std::invoke_result_t<const Start&>>;
  static_assert(check_update<Add, state, typename E::reference>() && check_update<Merge, state, state&&>());
  static_assert(check_wide_enough<Add, state, typename E::reference>());
  static_assert(check_safe_to_keep<state, derived_views<E>>() && check_finisher<Finish, state>());
  static constexpr bool exact = Exact::value;

  /// Starting and merging a large state, such as a histogram, costs about an element for each of its bytes.
  [[nodiscard]] static std::size_t smallest_block(std::size_t size, const run& /*owner*/) noexcept {
    return exact ? 1 : std::min(size / 64, sizeof(state));
  }
  [[nodiscard]] state start() const { return std::invoke(starter); }
  NUMASTREAM_INLINE void add(state& so_far, typename E::reference item) const {
    detail::update(adder, so_far, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const { detail::update(merger, earlier, std::move(later)); }
  [[nodiscard]] auto finish(state&& total, const run& /*owner*/) const {
    return detail::call(finisher, std::move(total));
  }

  Start starter;
  Add adder;
  Merge merger;
  Finish finisher;
  Exact exactness;
};

}  // namespace numastream::detail
