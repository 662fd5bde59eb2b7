#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/executor_state.hpp"
#include "schedule/ordered_queues.hpp"
#include "schedule/team_queues.hpp"

namespace numastream::detail {

/// The blocks of a pass that nobody has claimed yet: one queue per team, or a single one where homes do not matter.
/// The small first blocks of an ordered run always lie in a single one.
class block_queues {
 public:
  /// A single queue.
  block_queues(const block_plan& plan, std::size_t workers) noexcept;

  /// Gives each block to the team nearest its home.
  void divide_by_home(const executor_state& executor, run::locator home_of);

  /// True if the teams' queues are independent, and a worker may drain one after another.
  [[nodiscard]] bool divided() const noexcept { return teams_ != nullptr; }
  [[nodiscard]] bool has_work() noexcept { return divided() ? teams_with_work_.load() > 0 : has_work(0); }
  [[nodiscard]] bool has_work(std::size_t team) noexcept {
    const block_queue& from = queue_of(team);
    return from.next.load(std::memory_order_relaxed) % one_joined < from.end || (ordered_ && ordered_->has_work());
  }
  /// See `ordered_queues::arrive`.
  void arrive(std::size_t team) noexcept {
    if (ordered_) ordered_->arrive(team);
  }
  /// Takes about `positions` worth of blocks, but never so many that the others would run out first.
  /// A thread that is `alone` so far leaves less for those that may never come.
  [[nodiscard]] block_claim take(std::size_t team, std::size_t positions, bool alone, const cutoff& end);

 private:
  // The single queue counts `block_claim::joined_before` in the top bits of `next`. No run has this many blocks.
  static constexpr std::size_t one_joined = std::size_t{1} << 52U;

  block_queue& queue_of(std::size_t team) noexcept { return divided() ? (*teams_)[team] : single_; }
  [[nodiscard]] std::size_t blocks_to_take(std::size_t team, interval left, std::size_t positions,
                                           bool alone) const noexcept;
  [[nodiscard]] block_claim take_from_queue(std::size_t team, std::size_t positions, bool alone) noexcept;

  block_queue single_;
  const block_plan& plan_;
  std::size_t workers_;
  std::span<const std::size_t> queue_workers_;
  std::unique_ptr<team_queues> teams_;
  std::unique_ptr<ordered_queues> ordered_;
  std::atomic<std::size_t> teams_with_work_{0};
};

}  // namespace numastream::detail
