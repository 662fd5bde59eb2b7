#include "numastream/detail/schedule/merge_tree.hpp"

namespace numastream::detail {

void merge_tree::arrive(std::size_t index, function_ref<void(std::size_t, std::size_t)> merge) {
  for (std::size_t half = 1; half < half_done_.size(); half *= 2) {
    const std::size_t left = index & ~((2 * half) - 1);
    const std::size_t right = left + half;
    if (right >= half_done_.size()) continue;
    if (!half_done_[right].exchange(true, std::memory_order_acq_rel)) return;
    merge(left, right);
  }
}

}  // namespace numastream::detail
