#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "command/host/cpu_use.hpp"
#include "command/host/instruments.hpp"
#include "command/locality/plan.hpp"
#include "command/support/traffic.hpp"

namespace numastream::command {

class input_file;

struct run_result {
  double load_seconds = 0;  ///< Allocating and filling the array, for a source that has one.
  double process_seconds = 0;
  std::optional<std::uint64_t> peak_bytes;
  traffic reads;                   ///< While processing.
  std::optional<dram_reads> dram;  ///< While processing.
  std::string answer;              ///< The XOR of all digests in hexadecimal, or the sum.
  cpu_use cpu;                     ///< From allocating to freeing.
};

/// Runs a configuration once, on fresh allocations. `file` may be null unless it reads one.
run_result run_once(const configuration& setup, const topology& machine, const input_file* file,
                    const dram_counters& counters);

/// The position that the gather reads for `position`. It permutes each aligned `window`, a power of two, and the
/// smaller powers of two at the end. So reads stay within a node's part, and add up to the plain sum.
constexpr std::uint64_t gather_partner(std::uint64_t position, std::uint64_t count, std::uint64_t window) {
  const std::uint64_t mask = (window - 1) & (std::bit_floor(position ^ count) - 1);
  std::uint64_t mixed = (position * 0x9e3779b97f4a7c15) & mask;
  mixed ^= mixed >> ((std::bit_width(mask) / 2) + 1);
  return (position & ~mask) | ((mixed * 0xbf58476d1ce4e5b9) & mask);
}

}  // namespace numastream::command
