#include "schedule/block_queues.hpp"

#include <algorithm>

#include "schedule/homes.hpp"

namespace numastream::detail {

block_queues::block_queues(const block_plan& plan, std::size_t workers) noexcept : plan_(plan), workers_(workers) {
  single_.next = plan.chosen().lo;
  single_.end = plan.chosen().hi;
}

void block_queues::divide_by_home(const executor_state& executor, run::locator home_of) {
  const interval blocks = plan_.chosen();
  if (plan_.order() == block_order::in_order) {
    const interval full_sized = blocks.within({plan_.ramp_blocks(), endless});
    if (plan_.size() == endless || full_sized.empty()) return;
    ordered_ = std::make_unique<ordered_queues>(plan_, full_sized, home_of, executor);
    single_.end = full_sized.lo;
    return;
  }
  queue_workers_ = executor.queue_workers;
  teams_ =
      std::make_unique<team_queues>(blocks.lo, home_teams(plan_, blocks, home_of, executor), queue_workers_.size());
  for (std::size_t team = 0; team < teams_->size(); ++team) {
    if (has_work(team)) ++teams_with_work_;
  }
}

inline std::size_t block_queues::blocks_to_take(std::size_t team, interval left, std::size_t positions,
                                                bool alone) const noexcept {
  if (plan_.order() == block_order::in_order) return plan_.joinable_at(left.lo, positions);
  const std::size_t wanted = positions / plan_.block_size();
  if (wanted <= 1 || (workers_ == 1 && !divided())) return std::max<std::size_t>(wanted, 1);
  // Shares of what is left end evenly, but the last few dozen would cost a short run more than its work.
  const std::size_t share = alone && !divided() ? plan_.chosen().size() / (2 * std::min<std::size_t>(workers_, 8))
                                                : left.size() / (2 * (divided() ? queue_workers_[team] : workers_));
  return std::clamp<std::size_t>(share, 1, wanted);
}

inline block_claim block_queues::take_from_queue(std::size_t team, std::size_t positions, bool alone) noexcept {
  block_queue& from = queue_of(team);
  std::size_t seen = from.next.load(std::memory_order_relaxed);
  if (seen % one_joined >= from.end) return {};
  std::size_t count = blocks_to_take(team, {seen % one_joined, from.end}, positions, alone);
  if (plan_.order() != block_order::in_order) {
    seen = from.next.fetch_add(count, std::memory_order_relaxed);
  } else if (count == 1 || !from.next.compare_exchange_strong(seen, seen + count + ((count - 1) * one_joined))) {
    count = 1;  // The other count was right only for the place that it was made for.
    seen = from.next.fetch_add(1, std::memory_order_relaxed);
  }
  const std::size_t begin = seen % one_joined;
  if (begin >= from.end) return {};
  if (divided() && begin + count >= from.end) --teams_with_work_;
  return {begin, std::min(begin + count, from.end), teams_.get(), team, seen / one_joined};
}

block_claim block_queues::take(std::size_t team, std::size_t positions, bool alone, const cutoff& end) {
  block_claim claim = take_from_queue(team, positions, alone);
  if (!claim.empty() || !ordered_) return claim;
  claim = ordered_->take(team, end.block.load() != endless);
  claim.joined_before = single_.next.load(std::memory_order_relaxed) / one_joined;
  return claim;
}

}  // namespace numastream::detail
