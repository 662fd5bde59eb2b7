#include "schedule/homes.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "machine/pages.hpp"

namespace numastream::detail {

std::vector<int> find_nodes(const topology& machine, std::size_t count, run::locator home_of) {
  constexpr std::size_t batch = 256;
  const auto page_of = [size = page_bytes()](const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) / size;
  };
  std::vector<int> nodes(count);
  for (std::size_t start = 0; start < count; start += batch) {
    // The many blocks of a small array share a few pages, and each is asked about once.
    std::array<const void*, batch> pages;
    std::array<std::size_t, batch> page_index;
    std::size_t asked = 0;
    const std::size_t size = std::min(batch, count - start);
    for (std::size_t i = 0; i < size; ++i) {
      const home place = home_of(start + i);
      nodes[start + i] = place.node;
      page_index[i] = batch;
      if (place.address == nullptr) continue;
      if (asked == 0 || page_of(pages[asked - 1]) != page_of(place.address)) pages[asked++] = place.address;
      page_index[i] = asked - 1;
    }
    if (asked == 0) continue;
    std::array<int, batch> found;
    if (machine.simulated() || query_page_nodes({pages.data(), asked}, {found.data(), asked}) != 0) {
      planned_page_nodes({pages.data(), asked}, {found.data(), asked});
    }
    for (std::size_t i = 0; i < size; ++i) {
      if (page_index[i] < batch) nodes[start + i] = found[page_index[i]];
    }
  }
  return nodes;
}

home home_of_block(const block_plan& plan, std::size_t index, run::locator home_of) {
  const std::size_t lo = plan.start_of(index);
  const std::size_t size = plan.start_of(index + 1) - lo;
  if (size == 0) return {};
  // Blocks that span several stripes would all have their middles on the same few nodes.
  constexpr std::size_t points = 64;
  const std::size_t point = ((index * 0x9e3779b97f4a7c15U) >> 58U) ^ (points / 2);
  return home_of(lo + (size / points * point) + (size / points / 2) + (size % points / 2));
}

std::vector<std::size_t> home_teams(const block_plan& plan, interval blocks, run::locator home_of,
                                    const executor_state& executor) {
  const worker_layout& layout = executor.layout;
  std::vector<bool> is_made_on_the_spot(blocks.size());
  const std::vector<int> nodes = find_nodes(layout.machine(), blocks.size(), [&](std::size_t i) {
    const home place = home_of_block(plan, blocks.lo + i, home_of);
    is_made_on_the_spot[i] = !place.is_known() && !place.is_in_cold_file;
    return place;
  });

  // A round is divided on its own, so that each keeps all nodes busy. Stripes do that anyway.
  const interval chosen = plan.chosen();
  const std::vector<stripe> parts = deal_stripes(chosen.size(), endless, layout);
  const std::size_t smallest_team = std::ranges::min(layout.teams(), {}, &worker_layout::team::size).size;
  const std::size_t block = std::max(ordered_block_for(plan.size()), plan.block_size() / smallest_team);
  const bool has_stripes = (plan.start_of(chosen.hi) - plan.start_of(chosen.lo)) / layout.workers().size() > block;
  std::vector<stripe> stripes;

  std::vector<std::size_t> teams(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::size_t index = blocks.lo + i;
    if (const std::optional<std::size_t> team = executor.team_for(nodes[i])) {
      teams[i] = *team;
    } else if (!is_made_on_the_spot[i] || !has_stripes) {
      teams[i] = *executor.team_for(node_at(parts, index - chosen.lo));
    } else {
      if (stripes.empty()) stripes = deal_stripes(plan.size(), block, layout);
      teams[i] = *executor.team_for(node_at(stripes, std::midpoint(plan.start_of(index), plan.start_of(index + 1))));
    }
  }
  return teams;
}

}  // namespace numastream::detail
