#include "cluster/host_cpus.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "numastream/detail/memory/budget.hpp"

namespace numastream::detail {

std::vector<int> divide_cpus(const topology& machine, std::span<const cpu_mask> masks, std::size_t own) {
  using cores = std::map<std::tuple<int, int, int>, std::vector<int>>;
  std::map<std::vector<std::size_t>, cores> by_claimants;
  for (const cpu_info& cpu : machine.cpus()) {
    const auto id = static_cast<std::size_t>(cpu.id);
    if (!masks[own][id]) continue;
    std::vector<std::size_t> claimants;
    for (std::size_t rank = 0; rank < masks.size(); ++rank) {
      if (masks[rank][id]) claimants.push_back(rank);
    }
    by_claimants[claimants][{cpu.node, cpu.package, cpu.core}].push_back(cpu.id);
  }

  std::vector<int> mine;
  int to_share = 0;
  for (const auto& [claimants, contested] : by_claimants) {
    std::vector<std::vector<int>> units;
    for (const auto& [core, threads] : contested) {
      if (contested.size() >= claimants.size()) {
        units.push_back(threads);
      } else {
        for (const int thread : threads) units.push_back({thread});
      }
    }
    const auto place = static_cast<std::size_t>(std::ranges::find(claimants, own) - claimants.begin());
    const std::size_t first = units.size() * place / claimants.size();
    for (std::size_t unit = first; unit < units.size() * (place + 1) / claimants.size(); ++unit) {
      mine.insert(mine.end(), units[unit].begin(), units[unit].end());
    }
    to_share = units[first].front();
  }
  if (mine.empty()) mine.push_back(to_share);
  std::ranges::sort(mine);
  return mine;
}

executor confined(const executor& wanted, const std::vector<int>& cpus, std::size_t ranks) {
  if (ranks == 1 || (cpus == wanted.layout().cpus() && wanted.memory())) return wanted;
  const std::size_t memory = wanted.memory().value_or(std::max(default_budget() / ranks, unchecked_bytes));
  return executor({.affinity = wanted.affinity(),
                   .stealing = wanted.stealing(),
                   .workers = wanted.workers(),
                   .cpus = format_cpu_list(cpus),
                   .placement = wanted.placement(),
                   .topology = wanted.topology(),
                   .memory = memory,
                   .spill_folder = wanted.spill_folder()});
}

}  // namespace numastream::detail
