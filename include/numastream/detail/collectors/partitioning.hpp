#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/collectors/adapters.hpp"
#include "numastream/grouped_map.hpp"

namespace numastream::detail {

template <class E, class Predicate, class Downstream>
struct partitioning_fold {
  static_assert(check_predicate<Predicate, E>());
  using side_fold = fold_for<Downstream, E>;
  struct state {
    static constexpr bool keeps_elements = detail::keeps_elements<state_of<side_fold>>;

    state_of<side_fold> no;
    state_of<side_fold> yes;
  };
  static constexpr bool exact = side_fold::exact;
  static constexpr bool shares_state = detail::shares_state<side_fold>;

  void for_each_sharing(state& sides, const auto& visit) const {
    downstream.for_each_sharing(sides.no, visit);
    downstream.for_each_sharing(sides.yes, visit);
  }
  [[nodiscard]] state start() const { return {downstream.start(), downstream.start()}; }
  NUMASTREAM_INLINE void add(state& sides, typename E::reference item) const {
    downstream.add(detail::call(holds, item) ? sides.yes : sides.no, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const {
    downstream.merge(earlier.no, std::move(later.no));
    downstream.merge(earlier.yes, std::move(later.yes));
  }
  [[nodiscard]] auto finish(state&& sides, const run& owner) const {
    using map = grouped_map<bool, result_of<side_fold>>;
    return map(heap_array<typename map::value_type>(2, [&](std::size_t side) {
      return typename map::value_type(side == 1, downstream.finish(std::move(side == 1 ? sides.yes : sides.no), owner));
    }));
  }

  Predicate holds;
  delegating_fold<side_fold> downstream;
};

}  // namespace numastream::detail
