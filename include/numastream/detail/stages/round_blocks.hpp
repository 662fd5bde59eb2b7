#pragma once

#include <cstddef>
#include <exception>
#include <mutex>
#include <vector>

#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// The blocks whose elements wait for the end of a round. They count from 0, and are cut into *tasks*: runs of adjacent
/// blocks that are long enough to be scattered efficiently, and lie on one node.
class round_blocks {
 public:
  struct waiting_block {
    interval positions;
    std::size_t size = 0;  ///< In elements.
    std::size_t task = 0;
    std::size_t first_in_task = 0;  ///< The number of its first element.
  };

  explicit round_blocks(std::size_t count) : blocks_(count) {}

  /// Different workers may change different blocks at once.
  waiting_block& operator[](std::size_t number) noexcept { return blocks_[number]; }

  /// Ends the stream after a block's elements, with an exception unless that is null. It waits, since an element
  /// before it may yet end the stream. A later call for the same block stands for an earlier element.
  void end_after(std::size_t number, std::exception_ptr failure);
  [[nodiscard]] bool is_reached(std::size_t number) const noexcept {
    return number <= last_ && number < blocks_.size();
  }
  /// False if the stream ends after this block. Throws what it ended with.
  [[nodiscard]] bool goes_on_after(std::size_t number) const;

  /// Once the sizes are known. Returns the number of tasks.
  std::size_t cut_into_tasks(std::size_t partitions, run::locator home_of_block, const run& owner);
  [[nodiscard]] interval blocks_of(std::size_t task) const noexcept { return {starts_[task], starts_[task + 1]}; }

 private:
  std::vector<waiting_block> blocks_;
  std::vector<std::size_t> starts_;  // Of each task, and then the end.
  std::mutex mutex_;
  std::size_t last_ = endless;
  std::exception_ptr failure_;
};

}  // namespace numastream::detail
