#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "numastream/job_limits.hpp"
#include "numastream/memory_policy.hpp"

namespace numastream {

/// Stands for a node id where the node is not known.
inline constexpr int no_node = -1;

/// CPU or node ids as the kernel and `executor_options::cpus` spell them, such as "0-3,8".
std::string format_cpu_list(std::span<const int> cpus);

/// One hardware thread. CPUs with the same `core` are SMT siblings.
struct cpu_info {
  int id = 0;  ///< The kernel's number.
  int core = 0;
  int package = 0;
  int node = 0;
};

/// One NUMA node. It may lack CPUs or memory, but not both.
struct node_info {
  int id = 0;                      ///< The kernel's number. Ids can be sparse, and need not include 0.
  std::vector<int> cpus;           ///< The CPUs of this node that the process may use.
  std::uint64_t memory_bytes = 0;  ///< Zero when the node has no memory that the process may use.
};

/// The part of a machine that this process may use, or a description of another machine.
class topology {
 public:
  /// This machine, cut down to the CPUs and memory nodes of `job_limits`.
  /// When `HWLOC_XMLFILE` or `HWLOC_SYNTHETIC` describes another machine, that one is simulated instead.
  static topology detect();
  /// A simulated machine, from a file that `lstopo FILE.xml` wrote.
  static topology from_xml(const std::string& path);
  /// A simulated machine, from an hwloc description such as "numa:4 core:4 pu:1".
  static topology from_synthetic(const std::string& description);

  /// In order of id.
  [[nodiscard]] const std::vector<node_info>& nodes() const noexcept { return nodes_; }
  /// In order of id.
  [[nodiscard]] const std::vector<cpu_info>& cpus() const noexcept { return cpus_; }
  /// Throws `error` if there is no such node.
  [[nodiscard]] const node_info& node(int id) const;
  /// The firmware's relative distance. Where it gives none, 10 within a node and 20 between nodes are assumed.
  [[nodiscard]] int distance(int from, int to) const;
  /// True if nothing gave the distance between these two different nodes.
  [[nodiscard]] bool distance_assumed(int from, int to) const;
  /// True if that is so for any two nodes.
  [[nodiscard]] bool distances_assumed() const noexcept;
  /// `id` itself if it has usable memory, or else the closest node that has.
  [[nodiscard]] int nearest_memory(int id) const;
  /// How many CPUs' worth of time the cgroup grants, if it sets a limit.
  [[nodiscard]] std::optional<double> cpu_quota() const noexcept { return cpu_quota_; }
  /// The policy of the thread that called `detect()`. A simulated machine has none.
  [[nodiscard]] const numastream::memory_policy& memory_policy() const noexcept { return memory_policy_; }
  /// How many CPUs the machine has, counting those that this process may not use.
  [[nodiscard]] std::size_t machine_cpu_count() const noexcept { return machine_cpu_count_; }
  /// On a simulated topology nothing is pinned or bound, and reports show the plan.
  [[nodiscard]] bool simulated() const noexcept { return simulated_; }

 private:
  friend class topology_reader;
  topology() = default;

  struct distance_cell {
    int value;
    bool assumed;
  };

  [[nodiscard]] std::size_t index_of(int id) const;
  [[nodiscard]] const distance_cell& cell(int from, int to) const;

  std::vector<node_info> nodes_;
  std::vector<cpu_info> cpus_;
  std::vector<distance_cell> distances_;  // A square matrix, in the order of nodes_.
  std::optional<double> cpu_quota_;
  numastream::memory_policy memory_policy_;
  std::size_t machine_cpu_count_ = 0;
  bool simulated_ = false;
};

}  // namespace numastream
