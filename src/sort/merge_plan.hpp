#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sort/paged_run.hpp"

namespace numastream::detail {

/// Cuts sorted runs into parts that can be merged on their own. Elements are ordered by key, then by run, then by
/// position, so the parts stay small however many keys are equal.
class merge_plan {
 public:
  /// Chooses the first element of each part, reading only the first of each page.
  /// A part costs at most `part_cost`, and one more page of each run.
  merge_plan(std::span<const paged_run> runs, std::size_t part_cost, const sort_rules& rules, const run& owner);

  [[nodiscard]] std::size_t parts() const noexcept { return borders_.size() - 1; }

  /// Finds where in each run a part starts. It must be called for every part, by any threads, and then `settle`.
  void locate(std::size_t part);
  void settle();

  /// The part's elements, run by run.
  [[nodiscard]] element_buffer load(std::size_t part) const;

 private:
  struct border {
    std::size_t run = 0;                 // That of the part's first element.
    std::vector<std::size_t> positions;  // By run. Until it is located: the end of the page that holds the border.
  };

  [[nodiscard]] bool precedes(const void* a, std::size_t run_of_a, const void* b, std::size_t run_of_b) const;
  void choose_borders(std::size_t part_cost);

  std::span<const paged_run> runs_;
  const sort_rules& rules_;
  const run& owner_;
  std::vector<border> borders_;
};

}  // namespace numastream::detail
