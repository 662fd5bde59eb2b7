#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"

namespace numastream::detail {

/// Merges the results of blocks in a fixed binary tree, each pair as soon as both halves are done.
/// A subtree's result is kept under the number of its first block, so the whole ends up under 0.
class merge_tree {
 public:
  explicit merge_tree(std::size_t blocks) : half_done_(blocks) {}

  /// Reports a finished block, and makes the calls `merge(left, right)` that this allows.
  void arrive(std::size_t index, function_ref<void(std::size_t, std::size_t)> merge);

 private:
  std::vector<std::atomic<bool>> half_done_;  // By the first block of the right half.
};

}  // namespace numastream::detail
