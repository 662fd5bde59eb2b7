#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sort/linear_scale.hpp"
#include "sort/sample.hpp"

namespace numastream::detail {

/// Cuts the sorted order into ranges of about equal size, at *splitters* from a sample. Positions break ties, so equal
/// keys spread over several ranges and still come out in encounter order.
///
/// An item's range is found by an integer, its *ordinal*, which sorts as its key does but may not tell all keys apart.
/// Its leading bits pick a cell of a table, which leaves a step or two of binary search unless the keys are clustered.
/// Only where it equals a splitter's ordinal are the items compared.
class key_ranges {
 public:
  /// The sample and the rules must outlive this.
  key_ranges(const sample& from, std::size_t count, const codec& type, const sort_rules& rules);

  /// Writes the range of each item. Their positions count from `first_position`.
  void classify(item_span items, std::size_t first_position, std::uint16_t* ranges) const;

 private:
  void fill_cells();
  void count_splitters_below(std::span<const std::uint64_t> ordinals, std::uint16_t* counts) const;
  void ordinals_of(item_span items, std::uint64_t* ordinals) const;
  [[nodiscard]] std::size_t break_tie(positioned_item item, std::size_t first_tied) const;

  const codec& type_;
  const sort_rules& rules_;
  std::vector<positioned_item> splitters_;  // The first item of each range after the first.
  std::vector<std::uint64_t> ordinals_;     // Of the splitters, and then the greatest, as far as a search can reach.
  std::string prefix_;                      // What the texts of all splitters start with.
  linear_scale scale_;
  std::vector<std::uint16_t> cells_;  // How many splitters lie in the cells before each.
  std::size_t first_step_ = 0;        // Of a search that covers the fullest cell.
};

}  // namespace numastream::detail
