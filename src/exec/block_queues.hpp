#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exec/executor_state.hpp"
#include "numastream/exec/run.hpp"

namespace numastream::detail {

/// The blocks that nobody has claimed yet: one queue per team, or a single one where homes do not matter.
class block_queues {
 public:
  /// Places in a queue. `block_at` gives their blocks.
  struct claim {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  /// A single queue.
  block_queues(const block_plan& plan, std::size_t workers) noexcept;

  /// Gives each block to the team nearest its home. Those without one are divided as a partitioned array is.
  void divide_by_home(const executor_state& executor, run::locator home_of);

  [[nodiscard]] bool divided() const noexcept { return !teams_.empty(); }
  [[nodiscard]] bool has_work(std::size_t team) noexcept;
  /// Takes about `positions` worth of blocks, but never so many that the others would run out first.
  [[nodiscard]] std::optional<claim> take(std::size_t team, std::size_t positions) noexcept;
  [[nodiscard]] std::size_t block_at(std::size_t place) const noexcept { return divided() ? blocks_[place] : place; }

 private:
  struct alignas(64) queue {
    std::atomic<std::size_t> next{0};
    std::size_t end = 0;
    std::size_t workers = 0;
  };

  queue& queue_of(std::size_t team) noexcept { return divided() ? teams_[team] : single_; }

  queue single_;
  const block_plan& plan_;
  std::vector<queue> teams_;
  std::vector<std::uint32_t> blocks_;
};

/// Turns homes into nodes, by asking the kernel, or the plan where there is no kernel to ask.
void find_nodes(const topology& machine, std::span<const home> homes, std::span<int> nodes);

/// The home of a block is that of its middle.
home home_of_block(const block_plan& plan, std::size_t index, run::locator home_of);

}  // namespace numastream::detail
