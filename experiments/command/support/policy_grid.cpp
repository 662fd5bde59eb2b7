#include "command/support/policy_grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "numastream/error.hpp"

namespace numastream::command {

policy_grid policy_grid::everything() {
  return {{affinity::none, affinity::core, affinity::node},
          {placement::striped, placement::partitioned, placement::interleaved, placement::caller},
          {stealing::nearest, stealing::none, stealing::any},
          {}};
}

void policy_grid::complete_from(const policy_grid& defaults) {
  if (affinities.empty()) affinities = defaults.affinities;
  if (placements.empty()) placements = defaults.placements;
  if (stealings.empty()) stealings = defaults.stealings;
  if (workers.empty()) workers = defaults.workers;
}

std::vector<policy> policy_grid::combinations(const topology& machine) const {
  std::vector<std::size_t> seated;
  for (const std::size_t most : workers) {
    const std::size_t count = executor({.workers = most, .topology = machine}).workers();
    if (std::ranges::find(seated, count) == seated.end()) seated.push_back(count);
  }
  std::vector<policy> all;
  for (const placement where : placements) {
    if (where.which() == placement::kind::on_node) static_cast<void>(machine.node(where.node()));
    for (const stealing whose : stealings) {
      for (const affinity pinning : affinities) {
        for (const std::size_t count : seated) all.push_back({pinning, where, whose, count});
      }
    }
  }
  return all;
}

void require_pinning_to_simulate(policy_grid& grid) {
  if (grid.affinities.empty()) grid.affinities = {affinity::node};
  if (std::ranges::count(grid.affinities, affinity::none) > 0) {
    throw error("--affinity none cannot be simulated: it leaves the workers' nodes to the kernel");
  }
}

std::size_t default_workers(const topology& machine) { return executor({.topology = machine}).workers(); }

topology load_machine(const std::string& xml_path) {
  return xml_path.empty() ? topology::detect() : topology::from_xml(xml_path);
}

axis_values axes_of(const policy& setting) {
  return {{"affinity", to_string(setting.affinity)},
          {"placement", to_string(setting.placement)},
          {"stealing", to_string(setting.stealing)},
          {"workers", std::to_string(setting.workers)}};
}

std::vector<std::string> distinguishing_labels(const std::vector<axis_values>& all) {
  std::vector<std::string> labels;
  for (const axis_values& one : all) {
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < one.size(); ++axis) {
      const std::string& name = one[axis].first;
      const std::string& value = one[axis].second;
      const auto differs = [&](const axis_values& other) {
        return !other[axis].second.empty() && other[axis].second != value;
      };
      if (value.empty() || (all.size() > 1 && std::ranges::none_of(all, differs))) continue;
      parts.push_back(name == "source" || name == "placement" ? value : name + " " + value);
    }
    labels.push_back(fmt::to_string(fmt::join(parts, ", ")));
  }
  return labels;
}

}  // namespace numastream::command
