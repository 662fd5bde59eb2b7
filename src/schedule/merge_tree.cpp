#include "numastream/detail/schedule/merge_tree.hpp"

namespace numastream::detail {

void merge_tree::arrive(std::size_t index, std::size_t blocks, function_ref<void(std::size_t, std::size_t)> merge) {
  for (std::size_t half = blocks; half < halves_done_.size(); half *= 2) {
    const std::size_t left = index & ~((2 * half) - 1);
    const std::size_t right = left + half;
    if (right >= halves_done_.size()) continue;
    if (halves_done_[right].fetch_add(1, std::memory_order_acq_rel) == 0) return;
    merge(left, right);
  }
}

std::size_t merge_tree::blocks_merged_at(std::size_t index) const noexcept {
  std::size_t half = 1;
  for (; half < halves_done_.size(); half *= 2) {
    const std::size_t right = index | half;
    if (right < halves_done_.size() && halves_done_[right] == 1) break;
  }
  return half;
}

}  // namespace numastream::detail
