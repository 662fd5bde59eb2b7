#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"

namespace numastream::detail {

/// Merges the results of blocks in a fixed binary tree, each pair as soon as both halves are done.
/// A subtree's result is kept under the number of its first block, so the whole ends up under 0.
class merge_tree {
 public:
  explicit merge_tree(std::size_t blocks) : halves_done_(blocks) {}

  /// Reports a finished subtree of so many `blocks`, and makes the calls `merge(left, right)` that this allows.
  void arrive(std::size_t index, std::size_t blocks, function_ref<void(std::size_t, std::size_t)> merge);
  /// The size of the subtree whose result waits under `index`. It is a power of two, even if the blocks end sooner.
  [[nodiscard]] std::size_t blocks_merged_at(std::size_t index) const noexcept;

 private:
  std::vector<std::atomic<std::uint8_t>> halves_done_;  // By the first block of the right half.
};

}  // namespace numastream::detail
