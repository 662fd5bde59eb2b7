#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "command/host/cpu_use.hpp"
#include "command/support/statistics.hpp"
#include "numastream/topology.hpp"

namespace numastream::command {

/// What the CPUs of one node get from the memory of another, or the same.
struct matrix_cell {
  int cpu_node = 0;
  int memory_node = 0;
  std::uint64_t buffer_bytes = 0;
  sample latency_nanoseconds = {};
  sample thread_bytes_per_second = {};
  sample node_bytes_per_second = {};
  std::string problem = {};       ///< Why there are no samples.
  std::vector<cpu_use> cpu = {};  ///< Of each run.
};

/// Four times the largest node's last-level caches and at least 256 MiB, unless a size is `asked`. Either is cut to a
/// quarter of the node's memory, and to half of what is available.
std::uint64_t buffer_bytes_for(const topology& machine, int memory_node, std::optional<std::uint64_t> asked);

/// Links every `stride`th word into one cycle in random order: each holds the index of the next.
void link_random_cycle(std::span<std::uint64_t> words, std::size_t stride);

/// Times count only if the kernel confirms where the buffer and the thread were.
matrix_cell measure_cell(const topology& machine, int cpu_node, int memory_node, std::uint64_t bytes,
                         std::uint64_t runs);

}  // namespace numastream::command
