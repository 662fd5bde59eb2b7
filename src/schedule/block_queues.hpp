#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/executor_state.hpp"

namespace numastream::detail {

/// What a thread spent on finding work: reads of shared counters and seats, and writes to them.
struct scheduling_cost {
  std::size_t reads = 0;
  std::size_t writes = 0;
};

/// The blocks that nobody has claimed yet: one queue per team, or a single one where homes do not matter.
class block_queues {
 public:
  /// Places in a queue. `block_at` gives their blocks. It is empty if the queue was.
  struct claim {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t joined_before = 0;  ///< How many earlier blocks of an ordered run arrived as part of another.
  };

  /// A single queue.
  block_queues(const block_plan& plan, std::size_t workers) noexcept;

  /// Gives each block to the team nearest its home. Those without one are divided as a partitioned array is.
  void divide_by_home(const executor_state& executor, run::locator home_of);

  [[nodiscard]] bool divided() const noexcept { return !teams_.empty(); }
  [[nodiscard]] bool has_work() noexcept { return divided() ? teams_with_work_.load() > 0 : has_work(0); }
  [[nodiscard]] bool has_work(std::size_t team) noexcept {
    const queue& from = queue_of(team);
    return from.next.load(std::memory_order_relaxed) % one_joined < from.end;
  }
  /// Takes about `positions` worth of blocks, but never so many that the others would run out first.
  /// A thread that is `alone` so far leaves less for those that may never come.
  [[nodiscard]] claim take(std::size_t team, std::size_t positions, bool alone, scheduling_cost& spent) noexcept;
  [[nodiscard]] std::size_t block_at(std::size_t place) const noexcept { return divided() ? blocks_[place] : place; }

 private:
  static constexpr std::size_t one_joined = std::size_t{1} << 52U;  // No run gets through this many blocks.

  struct alignas(64) queue {
    std::atomic<std::size_t> next{0};  // With `claim::joined_before` in its top bits.
    std::size_t end = 0;
    std::size_t workers = 0;
  };

  queue& queue_of(std::size_t team) noexcept { return divided() ? teams_[team] : single_; }

  [[nodiscard]] std::size_t blocks_to_take(const queue& from, std::size_t next, std::size_t positions,
                                           bool alone) const noexcept;

  queue single_;
  const block_plan& plan_;
  std::vector<queue> teams_;
  std::vector<std::uint32_t> blocks_;
  std::atomic<std::size_t> teams_with_work_{0};
};

/// Turns homes into nodes, by asking the kernel, or the plan where there is no kernel to ask.
void find_nodes(const topology& machine, std::span<const home> homes, std::span<int> nodes);

/// The home of a block is that of its middle.
home home_of_block(const block_plan& plan, std::size_t index, run::locator home_of);

}  // namespace numastream::detail
