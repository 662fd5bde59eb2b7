#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace numastream {

/// A bound on one resource, and what sets it, in words such as "the cgroup's pids.max".
template <class T>
struct resource_limit {
  T value{};
  std::string_view origin;  ///< Valid for as long as the program runs.
};

/// What this job may use of the real machine. Topologies, executors and memory budgets all stay within it.
struct job_limits {
  /// The calling thread's CPU mask. Where OpenMP has bound the thread to a place, the CPUs of all places.
  resource_limit<std::vector<int>> cpus;
  /// How many CPUs' worth of time the cgroup grants.
  std::optional<resource_limit<double>> cpu_quota;
  /// How many CPUs Slurm has allocated, whether or not it enforces that.
  std::optional<resource_limit<std::size_t>> allocated_cpus;
  /// How many more threads can start. Workers take at most half of them.
  std::optional<resource_limit<std::size_t>> spare_threads;
  /// The stack that a callback has on a worker.
  resource_limit<std::size_t> stack_bytes;
  /// The nodes whose memory the job may use. Empty if the kernel does not say.
  resource_limit<std::vector<int>> memory_nodes;
  /// How many more bytes each limit on memory leaves, the tightest first. The page cache counts as free.
  std::vector<resource_limit<std::size_t>> free_memory;

  /// Reads them all afresh, from a few dozen small files.
  static job_limits current();
};

}  // namespace numastream
