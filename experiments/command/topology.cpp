#include "command/topology.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <utility>

#include "command/report/common_parts.hpp"
#include "command/support/text.hpp"
#include "numastream/executor.hpp"

namespace numastream::command {
namespace {

constexpr std::size_t box_width = 74;

/// The CPUs of each core of a node, by package and core.
using core_map = std::map<std::pair<int, int>, std::vector<int>>;

core_map cores_of(const topology& machine, int node) {
  core_map cores;
  for (const cpu_info& cpu : machine.cpus()) {
    if (cpu.node == node) cores[{cpu.package, cpu.core}].push_back(cpu.id);
  }
  return cores;
}

std::string draw_node(const topology& machine, const node_info& node) {
  const core_map cores = cores_of(machine, node.id);
  std::vector<std::string> lines{
      node.memory_bytes > 0 ? format_bytes(static_cast<double>(node.memory_bytes)) + " of memory"
                            : fmt::format("no memory; the nearest is node {}", machine.nearest_memory(node.id))};
  lines[0] += cores.empty() ? ", no CPUs"
                            : fmt::format(", {}, CPUs {}", plural(cores.size(), "core"), format_cpu_list(node.cpus));
  std::optional<int> package;
  for (const auto& [place, cpus] : cores) {
    const std::string core = fmt::format(" [{}]", fmt::join(cpus, " "));
    if (std::exchange(package, place.first) != place.first) lines.push_back(fmt::format("package {}:", place.first));
    if (lines.back().size() + core.size() > box_width) lines.emplace_back(10, ' ');
    lines.back() += core;
  }
  std::string box = fmt::format("+-{:-<{}}-+\n", fmt::format(" node {} ", node.id), box_width);
  for (const std::string& line : lines) box += fmt::format("| {:<{}} |\n", line, box_width);
  return box + fmt::format("+-{:-<{}}-+\n", "", box_width);
}

std::vector<int> distances_from(const topology& machine, int from) {
  std::vector<int> distances(machine.nodes().size());
  std::ranges::transform(machine.nodes(), distances.begin(),
                         [&](const node_info& to) { return machine.distance(from, to.id); });
  return distances;
}

std::string note_assumed_distances(const topology& machine) {
  if (!machine.distances_assumed()) return "";
  std::vector<int> unlisted;
  for (const node_info& from : machine.nodes()) {
    const auto assumed = [&](const node_info& to) {
      return from.id == to.id || machine.distance_assumed(from.id, to.id);
    };
    if (std::ranges::all_of(machine.nodes(), assumed)) unlisted.push_back(from.id);
  }
  if (unlisted.size() == machine.nodes().size()) return "These distances are assumed: the machine gives none.\n";
  return fmt::format("Distances to and from these nodes are assumed: {}.\n", format_cpu_list(unlisted));
}

/// One of the job's limits, for people and for programs.
struct limit_row {
  std::string name;
  std::string text;
  std::string key;
  json value;
  std::string_view origin;
};

std::vector<limit_row> limit_rows() {
  const job_limits limits = job_limits::current();
  std::vector<limit_row> rows;
  const auto add = [&](const char* name, const char* key, const auto& limit, const std::string& text) {
    rows.push_back({name, text, key, limit.value, limit.origin});
  };
  const auto size = [](const auto& limit) { return format_bytes(static_cast<double>(limit.value)); };
  add("CPUs", "cpus", limits.cpus, format_cpu_list(limits.cpus.value));
  if (const auto& quota = limits.cpu_quota)
    add("CPU time", "cpu_quota", *quota, fmt::format("{:g} CPUs", quota->value));
  if (const auto& count = limits.allocated_cpus)
    add("CPU count", "allocated_cpus", *count, std::to_string(count->value));
  if (const auto& spare = limits.spare_threads)
    add("more threads", "spare_threads", *spare, std::to_string(spare->value));
  add("worker's stack", "stack_bytes", limits.stack_bytes, size(limits.stack_bytes));
  add("memory nodes", "memory_nodes", limits.memory_nodes, format_cpu_list(limits.memory_nodes.value));
  for (const auto& free : limits.free_memory) add("free memory", "free_memory_bytes", free, size(free));
  return rows;
}

std::string draw_limits(const topology& machine) {
  table limits{{"this job may use", "limit", "set by"}, {}, 3};
  for (const limit_row& row : limit_rows()) limits.rows.push_back({row.name, row.text, std::string(row.origin)});
  const executor usual({.topology = machine});
  return fmt::format("{}\nThe memory policy is {}. A run has {}, and its arrays are {}.\n\n", limits.to_text(),
                     to_string(machine.memory_policy()), plural(usual.workers(), "worker"),
                     to_string(usual.placement()));
}

json describe_limits(const topology& machine) {
  json limits = json::array();
  if (machine.simulated()) return limits;
  for (const limit_row& row : limit_rows()) {
    limits.push_back({{"name", row.key}, {"value", row.value}, {"origin", row.origin}});
  }
  return limits;
}

std::string draw(const topology& machine, const host_settings& host, const std::vector<std::string>& hazards) {
  std::string text =
      fmt::format("{}: {}, and {} of its {} usable. Brackets hold the CPUs of one core.\n",
                  machine.simulated() ? "A simulated machine" : host.processor, plural(machine.nodes().size(), "node"),
                  machine.cpus().size(), plural(machine.machine_cpu_count(), "CPU"));
  table distances{{"distance"}, {}};
  for (const node_info& node : machine.nodes()) {
    text += draw_node(machine, node);
    distances.headers.push_back(std::to_string(node.id));
    distances.rows.push_back({fmt::format("node {}", node.id)});
    for (const int distance : distances_from(machine, node.id))
      distances.rows.back().push_back(std::to_string(distance));
  }
  text += fmt::format("\n{}{}\n", distances.to_text(), note_assumed_distances(machine));
  if (!machine.simulated()) text += draw_limits(machine);
  if (hazards.empty()) return text + "Nothing was found that would spoil a measurement here.\n";
  return text + fmt::format("What would spoil a measurement here:\n- {}\n", fmt::join(hazards, "\n- "));
}

json describe(const topology& machine, const host_settings& host, const std::vector<std::string>& hazards) {
  json nodes = json::array();
  for (const node_info& node : machine.nodes()) {
    json cores = json::array();
    for (const auto& [place, cpus] : cores_of(machine, node.id))
      cores.push_back({{"package", place.first}, {"cpus", cpus}});
    nodes.push_back({{"id", node.id},
                     {"cpus", node.cpus},
                     {"memory_bytes", node.memory_bytes},
                     {"cores", cores},
                     {"distances", distances_from(machine, node.id)}});
  }
  return {{"schema_version", 1},
          {"simulated", machine.simulated()},
          {"nodes", nodes},
          {"distances_assumed", machine.distances_assumed()},
          {"memory_policy", to_string(machine.memory_policy())},
          {"limits", describe_limits(machine)},
          {"warnings", hazards},
          {"conditions", conditions_of(machine, host)}};
}

}  // namespace

void show_topology(const common_options& options) {
  const topology machine = load_machine(options.topology);
  const host_settings host = host_settings::read(machine);
  const std::vector<std::string> hazards = measurement_hazards(machine, host);
  std::cout << (options.json ? json_text(describe(machine, host, hazards)) : draw(machine, host, hazards));
}

}  // namespace numastream::command
