#include "schedule/ordered_queues.hpp"

#include <algorithm>

#include "schedule/homes.hpp"
#include "schedule/meter.hpp"

namespace numastream::detail {

ordered_queues::ordered_queues(const block_plan& plan, interval blocks, run::locator home_of,
                               const executor_state& executor)
    : plan_(plan),
      blocks_(blocks),
      home_of_(home_of),
      executor_(executor),
      // Where no block waits, a window only bounds how far a search reads past what it finds.
      window_depth_(plan.takes_turns() ? 1 : 4),
      window_(window_depth_ * executor.layout.workers().size()),
      missing_workers_(executor.queue_workers.size()) {
  for (std::size_t team = 0; team < missing_workers_.size(); ++team) {
    const std::size_t needed = std::min(executor.queue_workers[team], plan.takes_turns() ? endless : 1);
    missing_workers_[team] = static_cast<std::ptrdiff_t>(needed);
    if (executor.queue_workers[team] > 0) ++short_teams_;
  }
}

void ordered_queues::arrive(std::size_t team) noexcept {
  if (--missing_workers_[team] == 0) --short_teams_;
}

block_claim ordered_queues::take(std::size_t team, bool is_cut_short) {
  const std::size_t lead = plan_.takes_turns() || is_cut_short ? 0 : 2 * window_;
  team_queues* queues = current_.load();
  if (queues == nullptr) queues = after(nullptr);
  while (queues != nullptr) {
    const block_claim wanted = choose(*queues, team, lead);
    if (wanted.empty()) {
      queues = after(queues);
    } else if (std::size_t seen = wanted.begin; (*queues)[wanted.team].next.compare_exchange_strong(seen, wanted.end)) {
      return wanted;
    }
  }
  return {};
}

// The team's next block, unless that leads a short team's by more than `lead`. If it has none, the earliest of all.
block_claim ordered_queues::choose(team_queues& queues, std::size_t team, std::size_t lead) const noexcept {
  block_claim best;
  std::size_t to_beat = endless;
  const auto consider = [&](std::size_t each, std::size_t head_start) {
    const std::size_t next = queues[each].next.load();
    if (next == queues[each].end || queues.block_at(next) >= to_beat) return;
    best = {.begin = next, .end = next + 1, .places = &queues, .team = each};
    to_beat = queues.block_at(next) - std::min(queues.block_at(next), head_start);
  };
  consider(team, lead);
  const bool has_none = best.empty();
  for (std::size_t other = 0; other < queues.size() && (has_none || short_teams_.load() > 0); ++other) {
    if (other != team && (has_none || missing_workers_[other].load() > 0)) consider(other, 0);
  }
  return best;
}

team_queues* ordered_queues::after(const team_queues* drained) {
  const std::scoped_lock lock(mutex_);
  if (current_.load() != drained) return current_.load();
  const std::size_t first = drained != nullptr ? drained->end() : blocks_.lo;
  if (first == blocks_.hi) {
    is_drained_ = true;
    return nullptr;
  }
  const serial_step while_others_wait(&mutex_);
  const std::size_t wanted = std::clamp<std::size_t>(8 * (first - blocks_.lo), 1024, 65536);
  const interval part{first, first + std::min(((wanted / window_) + 1) * window_, blocks_.hi - first)};
  return current_ = &parts_.emplace_back(first, assign(part), missing_workers_.size());
}

std::vector<std::size_t> ordered_queues::assign(interval blocks) const {
  std::vector<std::size_t> teams = home_teams(plan_, blocks, home_of_, executor_);
  std::vector<std::size_t> room(missing_workers_.size());
  std::vector<std::size_t> left_over;
  for (std::size_t first = 0; first < teams.size(); first += window_) {
    std::ranges::transform(executor_.queue_workers, room.begin(),
                           [&](std::size_t size) { return window_depth_ * size; });
    left_over.clear();
    for (std::size_t i = first; i < std::min(first + window_, teams.size()); ++i) {
      room[teams[i]] > 0 ? static_cast<void>(--room[teams[i]]) : left_over.push_back(i);
    }
    for (const std::size_t i : left_over) {
      const auto has_room = [&](std::size_t team) { return room[team] > 0; };
      --room[teams[i] = *std::ranges::find_if(executor_.queues_by_distance[teams[i]], has_room)];
    }
  }
  return teams;
}

}  // namespace numastream::detail
