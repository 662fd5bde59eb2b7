#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <mutex>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/executor_state.hpp"
#include "schedule/team_queues.hpp"

namespace numastream::detail {

/// The blocks of an ordered run, in one queue for each team.
///
/// Blocks wait for the turns of earlier ones, so all workers are busy only while they hold neighbouring blocks. So each
/// *window*, of one block for each worker, gives a team one for each of its own: those whose home it is, as far as that
/// goes. In a striped array it goes all the way.
///
/// No block waits for one that nobody will take. A worker never takes a block while an earlier one is left in its own
/// queue, or in that of a *short* team, whose workers have not all come. Where no block waits, as in a search, one
/// worker is enough for a team, and a short one may fall behind by two windows until the run is cut short.
class ordered_queues {
 public:
  ordered_queues(const block_plan& plan, interval blocks, run::locator home_of, const executor_state& executor);

  /// Says that a worker of this queue's team will go on taking blocks for as long as any is wanted.
  void arrive(std::size_t team) noexcept;
  /// One block. Its team is another if the worker's own has none left, or must help one that is short of workers.
  block_claim take(std::size_t team, bool is_cut_short);
  [[nodiscard]] bool has_work() const noexcept { return !is_drained_.load(); }

 private:
  [[nodiscard]] std::vector<std::size_t> assign(interval blocks) const;
  [[nodiscard]] block_claim choose(team_queues& queues, std::size_t team, std::size_t lead) const noexcept;
  team_queues* after(const team_queues* drained);

  const block_plan& plan_;
  interval blocks_;
  run::locator home_of_;
  const executor_state& executor_;
  std::size_t window_depth_;  // Blocks per worker.
  std::size_t window_;

  std::vector<std::atomic<std::ptrdiff_t>> missing_workers_;  // By team.
  std::atomic<std::size_t> short_teams_ = 0;
  std::atomic<bool> is_drained_ = false;

  // The run may end early, so homes are looked up for a part of it at a time.
  std::atomic<team_queues*> current_ = nullptr;
  std::mutex mutex_;
  std::deque<team_queues> parts_;
};

}  // namespace numastream::detail
