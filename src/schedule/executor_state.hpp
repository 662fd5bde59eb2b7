#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "machine/cpu_mask.hpp"
#include "numastream/executor.hpp"

namespace numastream::detail {

/// An executor's settings, and the tables that runs look things up in. Nothing changes after construction.
struct executor_state {
  explicit executor_state(const executor_options& options);

  /// The team whose queue gets what lies on `node`, if that node is known.
  [[nodiscard]] std::optional<std::size_t> team_for(int node) const noexcept;
  /// A worker on this CPU, or else on its node. The default is where the calling thread runs, so that pinning need not
  /// move it.
  [[nodiscard]] std::size_t closest_worker(int wanted_cpu = -1) const noexcept;
  /// The CPUs that a worker is confined to, or null if it need not be.
  [[nodiscard]] const cpu_mask* mask_for(std::size_t worker) const noexcept;

  numastream::affinity affinity;
  numastream::stealing stealing;
  worker_layout layout;
  numastream::placement placement;
  std::string cpu_list;
  std::optional<std::size_t> memory;
  std::string spill_folder;
  /// Whether workers must keep automatic NUMA balancing from moving what they read. Work goes to the data, and a
  /// stolen block would otherwise take its pages to the thief's node for good.
  bool blocks_migration;
  /// For each team, the teams that have a queue: its own first, then by distance. A team without memory has none,
  /// and shares that of the memory it works on.
  std::vector<std::vector<std::size_t>> queues_by_distance;
  /// For each team, the workers whose own queue it has.
  std::vector<std::size_t> queue_workers;

 private:
  std::vector<std::optional<std::size_t>> team_by_node_;
  std::vector<std::size_t> worker_by_cpu_;
  std::vector<cpu_mask> masks_;  // By worker.
};

}  // namespace numastream::detail
