#include "numastream/worker_layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "machine/cpu_mask.hpp"
#include "numastream/error.hpp"

namespace numastream {
namespace {

// Every core's first hardware thread comes before any SMT sibling. Among equals the nodes alternate, so that a few
// workers spread over all of them.
std::vector<cpu_info> in_order_of_use(const std::vector<cpu_info>& cpus) {
  std::map<int, int> seen_on_core;
  std::map<std::pair<int, int>, int> seen_on_node;
  std::map<std::tuple<int, int, int>, cpu_info> ranked;
  for (const cpu_info& cpu : cpus) {
    const int sibling = seen_on_core[cpu.core]++;
    ranked[{sibling, seen_on_node[{sibling, cpu.node}]++, cpu.node}] = cpu;
  }
  std::vector<cpu_info> ordered;
  ordered.reserve(ranked.size());
  for (const auto& [rank, cpu] : ranked) ordered.push_back(cpu);
  return ordered;
}

std::vector<int> ids_of(const std::vector<cpu_info>& cpus) {
  std::vector<int> ids(cpus.size());
  std::ranges::transform(cpus, ids.begin(), &cpu_info::id);
  return ids;
}

}  // namespace

worker_layout::worker_layout(topology machine, std::optional<std::size_t> most_workers,
                             const std::optional<std::string>& cpus)
    : machine_(std::move(machine)) {
  if (most_workers == 0U) throw error("an executor needs at least 1 worker, not 0");
  std::vector<cpu_info> usable = machine_.cpus();
  if (cpus) {
    const detail::cpu_mask wanted = detail::parse_cpu_list(*cpus);
    std::erase_if(usable, [&](const cpu_info& cpu) { return !wanted[static_cast<std::size_t>(cpu.id)]; });
    if (usable.empty()) {
      throw error("none of the CPUs " + *cpus +
                  " is among those that this process may use: " + format_cpu_list(ids_of(machine_.cpus())));
    }
  }
  cpus_ = ids_of(usable);

  std::size_t count = std::min(usable.size(), most_workers.value_or(usable.size()));
  if (const std::optional<double> quota = machine_.cpu_quota()) {
    count = std::min(count, static_cast<std::size_t>(std::ceil(*quota)));
  }
  std::vector<cpu_info> chosen = in_order_of_use(usable);
  chosen.resize(count);
  std::ranges::sort(chosen, {}, [](const cpu_info& cpu) { return std::pair(cpu.node, cpu.id); });

  for (const cpu_info& cpu : chosen) {
    if (teams_.empty() || teams_.back().node != cpu.node) {
      teams_.push_back({.node = cpu.node, .first_worker = workers_.size(), .size = 0, .cpus = {}});
      std::ranges::set_intersection(cpus_, machine_.node(cpu.node).cpus, std::back_inserter(teams_.back().cpus));
    }
    ++teams_.back().size;
    workers_.push_back({.cpu = cpu.id, .team = teams_.size() - 1});
  }
}

std::size_t worker_layout::part_start(std::size_t team_index, std::size_t total) const noexcept {
  if (team_index == teams_.size()) return total;
  const std::size_t before = teams_[team_index].first_worker;
  return (total / workers_.size() * before) + (total % workers_.size() * before / workers_.size());
}

}  // namespace numastream
