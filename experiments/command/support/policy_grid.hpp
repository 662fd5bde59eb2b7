#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "numastream/executor.hpp"

namespace numastream::command {

/// One point of the grid that `locality` and `tune` search.
struct policy {
  numastream::affinity affinity = numastream::affinity::node;
  numastream::placement placement;
  numastream::stealing stealing = numastream::stealing::nearest;
  std::size_t workers = 1;

  friend bool operator==(const policy&, const policy&) = default;
};

/// The values to try on each axis. An empty axis is left to the subcommand.
struct policy_grid {
  std::vector<affinity> affinities;
  std::vector<placement> placements;
  std::vector<stealing> stealings;
  std::vector<std::size_t> workers;

  /// Every named value of the first three axes, and no workers.
  static policy_grid everything();
  void complete_from(const policy_grid& defaults);
  /// Each distinct combination, with workers cut to the number that `machine` can seat. Throws `error` for a placement
  /// on a node that it lacks.
  [[nodiscard]] std::vector<policy> combinations(const topology& machine) const;
};

/// Makes `node` the default affinity of a simulation. Throws `error` for `none`, which leaves nodes to a real kernel.
void require_pinning_to_simulate(policy_grid& grid);

/// How many workers an executor gets on `machine` when it names no number.
std::size_t default_workers(const topology& machine);

/// The machine that an hwloc XML file describes, or this one if the path is empty.
topology load_machine(const std::string& xml_path);

/// A name and a value for each axis, in a fixed order. The value is empty where an axis does not apply.
using axis_values = std::vector<std::pair<std::string, std::string>>;
axis_values axes_of(const policy& setting);

/// A short name for each of `all`, made of the axes on which they differ.
std::vector<std::string> distinguishing_labels(const std::vector<axis_values>& all);

}  // namespace numastream::command
