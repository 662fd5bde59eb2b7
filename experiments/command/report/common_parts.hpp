#pragma once

// What the results of several subcommands have in common.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "command/host/cpu_use.hpp"
#include "command/host/host.hpp"
#include "command/report/output.hpp"
#include "command/support/policy_grid.hpp"
#include "command/support/traffic.hpp"

namespace numastream::command {

template <class T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

json json_of(const estimate& value);
json json_of(const policy& setting);
json json_of(const traffic& reads);
/// The CPU time of a mean run, and the other load.
json json_of(const cpu_use& use);

/// The notes that every study starts with: the hazards, whether distances are assumed, and the memory policy.
std::vector<std::string> opening_notes(const topology& machine, const host_settings& host);

/// The machine and the build, as names and plain values.
json conditions_of(const topology& machine, const host_settings& host);
section conditions_section(const json& conditions);
/// Adds the other load to the conditions, or a note if it is unknown.
void record_load(report& page, json& conditions, const study_load& load);

/// An empty map with a row for each node that has CPUs, and a column for each that has memory.
heat_map_data node_grid(const topology& machine, const std::string& row_title);
/// The share of all known bytes that went between each pair of nodes.
figure traffic_map(const std::string& title, const traffic& reads, const topology& machine);
/// To follow a headline, so it starts with a space. Empty if no byte is unknown.
std::string unknown_share_sentence(const traffic& reads);
/// Says why some bytes have no known node.
void note_unknown_bytes(report& page, const traffic& reads);
/// For a simulated machine: how many bytes each policy would read locally, and a sentence on the best and the worst.
void add_simulated_shares(report& page, const std::vector<std::string>& labels, const std::vector<traffic>& reads,
                          const topology& machine);

}  // namespace numastream::command
