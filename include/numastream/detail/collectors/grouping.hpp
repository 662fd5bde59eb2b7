#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/adapters.hpp"
#include "numastream/detail/collectors/containers.hpp"
#include "numastream/detail/collectors/groups/grouping_fold.hpp"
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

  void open(const run& owner) const { downstream.open(owner); }
  [[nodiscard]] state start() const { return {downstream.start(), downstream.start()}; }
  NUMASTREAM_INLINE void add(state& sides, typename E::reference item) const {
    downstream.add(detail::call(holds, item) ? sides.yes : sides.no, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const {
    downstream.merge(earlier.no, std::move(later.no));
    downstream.merge(earlier.yes, std::move(later.yes));
  }
  [[nodiscard]] auto finish(state&& sides, const run& owner) const {
    std::vector<std::pair<bool, result_of<side_fold>>> both;
    both.reserve(2);
    both.emplace_back(false, downstream.finish(std::move(sides.no), owner));
    both.emplace_back(true, downstream.finish(std::move(sides.yes), owner));
    return grouped_map<bool, result_of<side_fold>>(std::move(both));
  }

  Predicate holds;
  delegating_fold<side_fold> downstream;
};

}  // namespace numastream::detail
