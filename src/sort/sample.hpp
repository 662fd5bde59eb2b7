#pragma once

#include <cstddef>
#include <span>

#include "numastream/detail/sort/sort_input.hpp"
#include "numastream/detail/sort/sort_rules.hpp"

namespace numastream::detail {

/// An item and its position in encounter order. No two are equal in a stable sort, however many keys are.
struct positioned_item {
  const void* item;
  std::size_t position;
};

inline bool comes_before(positioned_item a, positioned_item b, const sort_rules& rules) {
  return a.position < b.position ? !rules.less(b.item, a.item) : rules.less(a.item, b.item);
}

/// Copies of some of a sort's items, in sorted order. It has two or more if the input does.
class sample {
 public:
  /// Takes about `wanted` items from this rank, or fewer if they are large, and adds those of the other `ranks`.
  /// `positions` are those of the input's pages. Collective.
  sample(const sort_input& in, std::span<const std::size_t> positions, std::size_t wanted, const sort_rules& rules,
         rank_link* ranks);

  [[nodiscard]] std::span<const positioned_item> items() const noexcept { return sorted_; }

 private:
  page_list copies_;
  placed_array<positioned_item> sorted_;
};

}  // namespace numastream::detail
