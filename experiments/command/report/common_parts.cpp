#include "command/report/common_parts.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <set>
#include <tuple>

#include "command/support/text.hpp"
#include "numastream/sha256.hpp"
#include "numastream/version.hpp"

namespace numastream::command {

json json_of(const estimate& value) { return {{"median", value.median}, {"low", value.low}, {"high", value.high}}; }

json json_of(const policy& setting) {
  json result;
  for (const auto& [name, value] : axes_of(setting)) result[name] = value;
  result["workers"] = setting.workers;
  return result;
}

json json_of(const traffic& reads) {
  json pairs = json::array();
  for (const auto& [nodes, bytes] : reads.bytes) {
    pairs.push_back({{"worker_node", nodes.first}, {"memory_node", nodes.second}, {"bytes", bytes}});
  }
  return {{"local_share", or_null(reads.local_share())}, {"unknown_share", or_null(reads.unknown_share())},
          {"local_bytes", reads.local_bytes()},          {"remote_bytes", reads.known_bytes() - reads.local_bytes()},
          {"unknown_bytes", reads.unknown_bytes()},      {"traffic", pairs}};
}

json json_of(const cpu_use& use) {
  return {{"cpu_seconds", use.runs > 0 ? json(use.own_cpu_seconds / static_cast<double>(use.runs)) : json()},
          {"other_load", or_null(use.other_load())}};
}

std::vector<std::string> opening_notes(const topology& machine, const host_settings& host) {
  std::vector<std::string> notes = measurement_hazards(machine, host);
  if (machine.distances_assumed())
    notes.emplace_back("Distances between nodes are assumed where the machine gives none, so the nearest is a guess.");
  if (machine.simulated()) return notes;
  notes.push_back(fmt::format("Memory policy in effect: {}.", host.memory_policy));
  const auto names = [&](const char* mode) { return host.memory_policy.find(mode) != std::string::npos; };
  if (names("interleave") || names("preferred")) notes.back() += " Every placement but \"inherited\" overrides it.";
  return notes;
}

json conditions_of(const topology& machine, const host_settings& host) {
  std::uint64_t memory = 0;
  for (const node_info& node : machine.nodes()) memory += node.memory_bytes;
  json conditions{{"simulated", machine.simulated()},
                  {"nodes", machine.nodes().size()},
                  {"cpus", machine.cpus().size()},
                  {"memory_bytes", memory},
                  {"distances_assumed", machine.distances_assumed()},
                  {"version", version()},
                  {"date", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))}};
  if (machine.simulated()) return conditions;
  const auto if_any = [](const std::string& setting) { return setting.empty() ? json() : json(setting); };
  conditions.update({{"processor", host.processor},
                     {"cpu_quota", or_null(machine.cpu_quota())},
                     {"memory_policy", host.memory_policy},
                     {"kernel", host.kernel},
                     {"compiler", NUMASTREAM_COMPILER},
                     {"hash_kernel", sha256_kernel()},
                     {"governor", if_any(host.governor)},
                     {"huge_pages", if_any(host.huge_pages)},
                     {"numa_balancing", if_any(host.numa_balancing)},
                     {"denied_system_calls", host.denied_calls}});
  return conditions;
}

section conditions_section(const json& conditions) {
  section result{.title = "Conditions", .caption = "", .details = {{"name", "value"}, {}, 2}};
  for (const auto& [key, value] : conditions.items()) {
    std::string name = key;
    std::string text = value.is_string() ? value.get<std::string>() : value.empty() ? "none" : value.dump();
    if (name.ends_with("_bytes")) text = format_bytes(value.get<double>());
    if (name.ends_with("_seconds")) text = format_seconds(value.get<double>());
    if (name.ends_with("_bytes") || name.ends_with("_seconds")) name.erase(name.rfind('_'));
    std::ranges::replace(name, '_', ' ');
    result.details.rows.push_back({name, text});
  }
  return result;
}

void record_load(report& page, json& conditions, const study_load& load) {
  const std::optional<double> cpus = load.whole.other_load();
  conditions.update({{"other_load", cpus ? json(std::round(*cpus * 100) / 100) : json()},
                     {"busy", cpus ? json(load.busy()) : json()}});
  if (!cpus) page.notes.emplace_back("The kernel does not show the machine's other load, so it may have been busy.");
}

heat_map_data node_grid(const topology& machine, const std::string& row_title) {
  heat_map_data map;
  map.row_title = row_title;
  for (const node_info& node : machine.nodes()) {
    if (!node.cpus.empty()) map.row_nodes.push_back(node.id);
    if (node.memory_bytes > 0) map.memory_nodes.push_back(node.id);
  }
  return map;
}

figure traffic_map(const std::string& title, const traffic& reads, const topology& machine) {
  heat_map_data map = node_grid(machine, "Worker node");
  map.title = title;
  map.unit = reads.unknown_bytes() > 0 ? "% of known bytes" : "% of bytes read";
  if (machine.simulated()) map.unit += " (simulated)";
  const auto total = static_cast<double>(reads.known_bytes());
  for (const int worker_node : map.row_nodes) {
    for (const int memory_node : map.memory_nodes) {
      const auto found = reads.bytes.find({worker_node, memory_node});
      map.cells.emplace_back(found == reads.bytes.end() ? 0 : 100 * static_cast<double>(found->second) / total);
    }
  }
  return heat_map(map);
}

std::string unknown_share_sentence(const traffic& reads) {
  if (reads.unknown_bytes() == 0) return "";
  return fmt::format(" The node of {} of the bytes read is unknown.", reads.unknown_share_text());
}

void note_unknown_bytes(report& page, const traffic& reads) {
  const auto total = static_cast<double>(reads.known_bytes() + reads.unknown_bytes());
  for (const auto& [reason, bytes] : reads.unknown) {
    page.notes.push_back(fmt::format("The node of {} of the bytes is unknown, and local shares leave them out: {}.",
                                     format_share(static_cast<double>(bytes) / total), reason));
  }
}

void add_simulated_shares(report& page, const std::vector<std::string>& labels, const std::vector<traffic>& reads,
                          const topology& machine) {
  section shares{.title = "Local share of each policy (simulated)",
                 .caption = "A policy can be local and still slow, if it leaves nodes idle.",
                 .details = {{"policy", "local", "nodes at work"}, {}},
                 .on_terminal = true};
  section maps{.title = "Traffic between nodes (simulated)", .caption = "Local reads lie on the diagonal."};
  std::vector<bar> bars;
  traffic total;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    total += reads[i];
    std::set<int> working;
    for (const auto& [nodes, bytes] : reads[i].bytes) working.insert(nodes.first);
    shares.details.rows.push_back({labels[i], reads[i].local_share_text(), std::to_string(working.size())});
    if (reads[i].known_bytes() == 0) continue;
    bars.push_back({labels[i], {*reads[i].local_share()}, format_share(reads[i].local_share())});
    maps.figures.push_back(traffic_map(labels[i], reads[i], machine));
  }
  page.finding = "Simulated: no placed array was read, so there is no traffic to show." + unknown_share_sentence(total);
  if (!bars.empty()) {
    std::ranges::sort(bars, std::greater{}, [](const bar& one) { return std::tie(one.parts, one.label); });
    const bool all_known = total.unknown_bytes() == 0;
    shares.figures.push_back(
        bar_chart(fmt::format("{} read from the worker's own node", all_known ? "Bytes" : "Known bytes"),
                  {"Local share (%, simulated)", 100}, bars));
    const std::string local = all_known ? bars.front().text + " of the bytes"
                                        : fmt::format("the node of {} of the bytes is unknown. Of the rest, {}",
                                                      total.unknown_share_text(), bars.front().text);
    page.finding = fmt::format("Simulated on {}: {} would be read locally with {}",
                               plural(machine.nodes().size(), "node"), local, bars.front().label);
    page.finding += bars.size() > 1 ? fmt::format(", against {} with {}.", bars.back().text, bars.back().label) : ".";
  }
  page.sections = {shares, maps};
}

}  // namespace numastream::command
