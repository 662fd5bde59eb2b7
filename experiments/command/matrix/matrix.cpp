#include "command/matrix/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "command/report/common_parts.hpp"
#include "command/support/progress.hpp"
#include "command/support/text.hpp"
#include "numastream/error.hpp"

namespace numastream::command {
namespace {

constexpr double york_remote_penalty = 0.18;

struct quantity {
  sample matrix_cell::* samples;
  const char* key;
  const char* title;
  const char* unit;
  double scale;
};

constexpr std::array<quantity, 3> quantities{{
    {&matrix_cell::latency_nanoseconds, "latency_nanoseconds", "Latency", "ns per load", 1},
    {&matrix_cell::thread_bytes_per_second, "thread_bytes_per_second", "Bandwidth of one thread", "GB/s", 1e-9},
    {&matrix_cell::node_bytes_per_second, "node_bytes_per_second", "Bandwidth of a whole node", "GB/s", 1e-9},
}};

json place_of(const matrix_cell& cell) {
  return {{"cpu_node", cell.cpu_node}, {"memory_node", cell.memory_node}, {"buffer_bytes", cell.buffer_bytes}};
}

void log_runs(output_folder& folder, const matrix_cell& cell) {
  for (std::size_t run = 0; run < cell.latency_nanoseconds.size(); ++run) {
    json row{{"run", run + 1}};
    row.update(place_of(cell));
    for (const quantity& each : quantities) row[each.key] = (cell.*each.samples)[run];
    row.update(command::json_of(cell.cpu[run]));
    folder.log_run(row);
  }
}

json json_of(const matrix_cell& cell) {
  json entry = place_of(cell);
  entry.update({{"verified", cell.problem.empty()}, {"problem", cell.problem.empty() ? json() : json(cell.problem)}});
  for (const quantity& each : quantities) {
    entry[each.key] = cell.problem.empty() ? command::json_of(estimate_median(cell.*each.samples)) : json();
  }
  return entry;
}

std::string finding_of(const std::vector<matrix_cell>& cells) {
  if (const std::optional<double> latency = remote_to_local(cells, &matrix_cell::latency_nanoseconds)) {
    const double bandwidth = *remote_to_local(cells, &matrix_cell::node_bytes_per_second);
    return fmt::format(
        "A remote load is {:.0f}% {} than a local one here (York's were 18% slower), and a node gets {:.0f}% of its "
        "local bandwidth from remote memory.",
        std::abs(*latency - 1) * 100, *latency >= 1 ? "slower" : "faster", bandwidth * 100);
  }
  const auto measured = std::ranges::find_if(cells, &std::string::empty, &matrix_cell::problem);
  if (measured == cells.end()) return "Nothing was measured.";
  return fmt::format(
      "A load takes {} ns and a node reads {} GB/s, but with no {} there is no penalty to set beside York's 18%.",
      format_digits(median(measured->latency_nanoseconds)),
      format_digits(median(measured->node_bytes_per_second) * 1e-9),
      measured->cpu_node == measured->memory_node ? "remote memory" : "local memory");
}

void describe(report& page, const std::vector<matrix_cell>& cells, const heat_map_data& layout) {
  section maps{"From each node's CPUs to each node's memory", "Medians. Local access lies on the diagonal."};
  section numbers{
      .title = "Latency of a pointer chase, and bandwidth of a sequential read",
      .caption = "Each buffer's placement was checked with the kernel after every run.",
      .details = {{"CPU node", "memory node", "buffer", "ns per load", "GB/s, one thread", "GB/s, whole node"}, {}, 0},
      .on_terminal = true};
  for (const matrix_cell& cell : cells) {
    numbers.details.rows.push_back({std::to_string(cell.cpu_node), std::to_string(cell.memory_node),
                                    format_bytes(static_cast<double>(cell.buffer_bytes))});
    if (cell.problem.empty() || interruption() != 0) continue;
    page.notes.push_back(
        fmt::format("Node {} to node {} was not measured: {}.", cell.cpu_node, cell.memory_node, cell.problem));
  }
  for (const quantity& each : quantities) {
    heat_map_data map = layout;
    map.title = each.title;
    map.unit = each.unit;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      map.cells.push_back(cells[i].problem.empty() ? std::optional(median(cells[i].*each.samples) * each.scale)
                                                   : std::nullopt);
      numbers.details.rows[i].push_back(map.cells[i] ? format_digits(*map.cells[i]) : no_value);
    }
    maps.figures.push_back(heat_map(map));
  }
  page.sections = {maps, numbers};
}

void note_small_buffers(report& page, const std::vector<matrix_cell>& cells, const topology& machine) {
  const auto cached = std::ranges::find_if(cells, [&](const matrix_cell& cell) {
    return cell.buffer_bytes < 3 * last_level_cache_bytes(machine.node(cell.cpu_node).cpus);
  });
  if (cached == cells.end()) return;
  page.notes.push_back(
      fmt::format("A buffer of {} is not well beyond the last cache, which will have served some of its reads.",
                  format_bytes(static_cast<double>(cached->buffer_bytes))));
}

}  // namespace

std::optional<double> remote_to_local(const std::vector<matrix_cell>& cells, sample matrix_cell::* quantity) {
  sample local;
  sample remote;
  for (const matrix_cell& cell : cells) {
    if (cell.problem.empty()) (cell.cpu_node == cell.memory_node ? local : remote).push_back(median(cell.*quantity));
  }
  if (local.empty() || remote.empty()) return std::nullopt;
  const auto mean = [](const sample& values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  };
  return mean(remote) / mean(local);
}

void run_matrix(const matrix_options& options, const common_options& common) {
  const topology machine = topology::detect();
  if (machine.simulated())
    throw error("matrix measures real memory, but HWLOC_XMLFILE or HWLOC_SYNTHETIC describes another machine");
  output_folder folder(common);
  const host_settings host = host_settings::read(machine);
  const heat_map_data layout = node_grid(machine, "CPU node");

  catch_interruptions();
  std::vector<matrix_cell> cells;
  const cpu_meter meter(machine);
  {
    progress_bar bar(layout.row_nodes.size() * layout.memory_nodes.size());
    for (const int cpu_node : layout.row_nodes) {
      for (const int memory_node : layout.memory_nodes) {
        const std::uint64_t bytes = buffer_bytes_for(machine, memory_node, options.buffer_bytes);
        cells.push_back(interruption() == 0 ? measure_cell(machine, cpu_node, memory_node, bytes, options.runs)
                                            : matrix_cell{cpu_node, memory_node, bytes, {}, {}, {}, "interrupted"});
        log_runs(folder, cells.back());
        bar.advance(1);
      }
    }
  }
  study_load load{meter.read()};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (const cpu_use& run : cells[i].cpu) load.parts[i] += run;
  }

  report page{.title = common.command_line, .finding = finding_of(cells), .notes = opening_notes(machine, host)};
  if (load.busy()) page.finding.insert(0, load.busy_text() + ", so memory may seem slower than it is. ");
  describe(page, cells, layout);
  note_small_buffers(page, cells, machine);
  const std::optional<double> latency = remote_to_local(cells, &matrix_cell::latency_nanoseconds);
  json data{{"conditions", conditions_of(machine, host)},
            {"remote_penalty", latency ? json(*latency - 1) : json()},
            {"york_remote_penalty", york_remote_penalty},
            {"remote_bandwidth_share", or_null(remote_to_local(cells, &matrix_cell::node_bytes_per_second))},
            {"cells", json::array()}};
  for (const matrix_cell& cell : cells) data["cells"].push_back(json_of(cell));
  record_load(page, data["conditions"], load);
  page.sections.push_back(conditions_section(data["conditions"]));
  const bool nothing = interruption() == 0 && std::ranges::none_of(cells, &std::string::empty, &matrix_cell::problem);
  folder.publish(std::move(page), data, nothing ? "no pair of nodes could be measured: " + cells.front().problem : "");
}

}  // namespace numastream::command
