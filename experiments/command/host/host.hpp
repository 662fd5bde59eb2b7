#pragma once

// What Linux says about this machine, beyond its topology.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "numastream/topology.hpp"

namespace numastream::command {

/// The first line of a file, or nothing if it cannot be read.
std::optional<std::string> first_line(const std::filesystem::path& path);
/// The value on the first "key: value" line with this key, in a file such as /proc/cpuinfo.
std::optional<std::string> field_of(const std::filesystem::path& path, std::string_view key);

/// The settings that bear on a measurement. Each is empty where this machine has no such setting.
struct host_settings {
  std::string processor;
  std::string kernel;
  std::string governor;
  bool turbo = false;
  std::string huge_pages;
  std::string numa_balancing;
  std::string memory_policy;
  std::vector<std::string> denied_calls;

  static host_settings read(const topology& machine);
};

/// One sentence for each thing that would spoil a measurement.
std::vector<std::string> measurement_hazards(const topology& machine, const host_settings& host);

/// The sizes of all last-level caches of these CPUs, added up.
std::uint64_t last_level_cache_bytes(const std::vector<int>& cpus);

std::uint64_t page_bytes();

/// What the tightest of this job's limits on memory leaves.
std::uint64_t free_memory_bytes();

}  // namespace numastream::command
