#include "schedule/block_queues.hpp"

#include <algorithm>
#include <array>

#include "machine/pages.hpp"

namespace numastream::detail {

block_queues::block_queues(const block_plan& plan, std::size_t workers) noexcept : plan_(plan) {
  single_.next = plan.chosen().lo;
  single_.end = plan.chosen().hi;
  single_.workers = workers;
}

void block_queues::divide_by_home(const executor_state& executor, run::locator home_of) {
  const worker_layout& layout = executor.layout;
  const std::size_t first = plan_.chosen().lo;
  const std::size_t count = plan_.chosen().size();
  std::vector<home> homes(count);
  for (std::size_t index = 0; index < count; ++index) homes[index] = home_of_block(plan_, first + index, home_of);
  std::vector<int> nodes(count);
  find_nodes(layout.machine(), homes, nodes);

  teams_ = std::vector<queue>(layout.teams().size());
  std::vector<std::size_t> team_of(count);
  for (std::size_t index = 0, part = 0; index < count; ++index) {
    while (index >= layout.part_start(part + 1, count)) ++part;
    team_of[index] = executor.team_for(nodes[index]).value_or(executor.queues_by_distance[part].front());
    ++teams_[team_of[index]].end;
  }
  for (std::size_t team = 0, start = 0; team < teams_.size(); ++team) {
    teams_[team].next = start;
    if (teams_[team].end > 0) ++teams_with_work_;
    teams_[executor.queues_by_distance[team].front()].workers += layout.teams()[team].size;
    start += std::exchange(teams_[team].end, start);
  }
  blocks_.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    blocks_[teams_[team_of[index]].end++] = static_cast<std::uint32_t>(first + index);
  }
}

inline std::size_t block_queues::blocks_to_take(const queue& from, std::size_t next, std::size_t positions,
                                                bool alone) const noexcept {
  if (plan_.order() == block_order::in_order) return plan_.joinable_at(next, positions);
  const std::size_t wanted = positions / plan_.block_size();
  if (wanted <= 1 || (from.workers == 1 && !divided())) return std::max<std::size_t>(wanted, 1);
  // Shares of what is left end evenly, but the last few dozen would cost a short run more than its work.
  const std::size_t share = alone && !divided() ? plan_.chosen().size() / (2 * std::min<std::size_t>(from.workers, 8))
                                                : (from.end - next) / (2 * from.workers);
  return std::clamp<std::size_t>(share, 1, wanted);
}

block_queues::claim block_queues::take(std::size_t team, std::size_t positions, bool alone,
                                       scheduling_cost& spent) noexcept {
  queue& from = queue_of(team);
  ++spent.reads;
  std::size_t seen = from.next.load(std::memory_order_relaxed);
  if (seen % one_joined >= from.end) return {};
  std::size_t count = blocks_to_take(from, seen % one_joined, positions, alone);
  ++spent.writes;
  if (plan_.order() != block_order::in_order) {
    seen = from.next.fetch_add(count, std::memory_order_relaxed);
  } else if (count == 1 || !from.next.compare_exchange_strong(seen, seen + count + ((count - 1) * one_joined))) {
    // The count was right only for the place that it was made for.
    spent.writes += std::exchange(count, 1) > 1 ? 1 : 0;
    seen = from.next.fetch_add(1, std::memory_order_relaxed);
  }
  const std::size_t begin = seen % one_joined;
  if (begin >= from.end) return {};
  if (divided() && begin + count >= from.end) {
    ++spent.writes;
    --teams_with_work_;
  }
  return {.begin = begin, .end = std::min(begin + count, from.end), .joined_before = seen / one_joined};
}

home home_of_block(const block_plan& plan, std::size_t index, run::locator home_of) {
  const std::size_t lo = plan.start_of(index);
  const std::size_t hi = plan.start_of(index + 1);
  return lo < hi ? home_of(lo + ((hi - lo) / 2)) : home{};
}

void find_nodes(const topology& machine, std::span<const home> homes, std::span<int> nodes) {
  constexpr std::size_t batch = 256;
  const auto page_of = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address) / page_bytes(); };
  for (std::size_t start = 0; start < homes.size(); start += batch) {
    const std::span<const home> some = homes.subspan(start, std::min(batch, homes.size() - start));
    // The many blocks of a small array share a few pages, and each is asked about once.
    std::array<const void*, batch> pages;
    std::array<std::size_t, batch> page_index;
    std::size_t count = 0;
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (some[i].address == nullptr) continue;
      if (count == 0 || page_of(pages[count - 1]) != page_of(some[i].address)) pages[count++] = some[i].address;
      page_index[i] = count - 1;
    }
    std::array<int, batch> found;
    if (count > 0 && (machine.simulated() || query_page_nodes({pages.data(), count}, {found.data(), count}) != 0)) {
      planned_page_nodes({pages.data(), count}, {found.data(), count});
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      nodes[start + i] = some[i].address != nullptr ? found[page_index[i]] : some[i].node;
    }
  }
}

}  // namespace numastream::detail
