#pragma once

#include <cstddef>
#include <vector>

#include "numastream/detail/memory/page_list.hpp"
#include "numastream/detail/schedule/rank_link.hpp"
#include "numastream/detail/sort/records.hpp"

namespace numastream::detail {

/// Items to be sorted, in encounter order: a whole stream's, or one key range's.
class sort_input : public page_list {
 public:
  /// `working_bytes` is the most that an item takes during a sort in memory, apart from what it owns.
  sort_input(item_kinds type, std::size_t working_bytes, memory_share& share, const run& owner)
      : page_list({type, "sorted"}, share, owner), working_bytes_(working_bytes) {}

  /// Adds records that are only read, and stay where they are.
  void add_in_place(const block& at, const void* records);

  [[nodiscard]] const codec& type() const noexcept { return *kinds().front(); }
  [[nodiscard]] std::size_t working_bytes() const noexcept { return working_bytes_; }
  /// About the memory that it takes to sort all the items at once.
  [[nodiscard]] std::size_t cost() const noexcept { return length() + (size() * (working_bytes_ - type().size)); }
  /// The length of an item, with what it owns, on average over the pages.
  [[nodiscard]] std::size_t mean_item_length() const noexcept;
  /// True if no page has gone to disk.
  [[nodiscard]] bool is_live() const noexcept;
  /// The position of each page's first item among the items of all `ranks`, which may be null. Collective.
  [[nodiscard]] std::vector<std::size_t> page_positions(rank_link* ranks) const;

  /// If all items are in memory and the budget has room for the rest of their cost, lends them to `sort` and returns
  /// true. Items that cannot spill have no other way, so for them this throws instead of returning false.
  bool try_to_sort(function_ref<void(const sort_source&)> sort);

 private:
  std::size_t working_bytes_;
};

}  // namespace numastream::detail
