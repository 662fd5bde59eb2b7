#include "machine/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace numastream::detail {
namespace {

namespace fs = std::filesystem;

// The folders that limit this process's use of a controller, from the root down. In a container some do not exist.
std::vector<fs::path> limiting_folders(const std::string& controller, const fs::path& membership,
                                       const fs::path& mount) {
  std::vector<fs::path> folders;
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(unified ? mount : mount / controller);
    for (const fs::path& name : fs::path(group).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

std::optional<double> quota_in(const fs::path& folder) {
  double quota = 0;
  double period = 0;
  // No limit is written as "max" or -1.
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

std::optional<std::size_t> number_in(const fs::path& file) {
  std::size_t number = 0;
  // No limit is written as "max", or as a number near 2^63.
  if (std::ifstream(file) >> number && number < std::size_t{1} << 62U) return number;
  return std::nullopt;
}

std::optional<std::size_t> free_memory_in(const fs::path& folder) {
  const auto left = [&](const char* limit_file, const char* usage_file,
                        std::initializer_list<std::string_view> cache) -> std::optional<std::size_t> {
    const std::optional<std::size_t> limit = number_in(folder / limit_file);
    if (!limit) return std::nullopt;
    const std::size_t usage = number_in(folder / usage_file).value_or(0);
    const std::size_t held = usage - std::min(usage, sum_of_fields(folder / "memory.stat", cache).value_or(0));
    return *limit - std::min(*limit, held);
  };
  if (const auto free = left("memory.max", "memory.current", {"active_file", "inactive_file"})) return free;
  return left("memory.limit_in_bytes", "memory.usage_in_bytes", {"total_active_file", "total_inactive_file"});
}

}  // namespace

std::optional<std::size_t> sum_of_fields(const fs::path& file, std::initializer_list<std::string_view> names) {
  std::optional<std::size_t> sum;
  std::ifstream lines(file);
  for (std::string name; lines >> name; lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    std::size_t number = 0;
    if (std::ranges::find(names, name) != names.end() && lines >> number) sum = sum.value_or(0) + number;
  }
  return sum;
}

std::optional<std::size_t> cgroup_free_memory(const fs::path& membership, const fs::path& mount) {
  std::optional<std::size_t> least;
  for (const fs::path& folder : limiting_folders("memory", membership, mount)) {
    const std::optional<std::size_t> free = free_memory_in(folder);
    if (free && (!least || *free < *least)) least = free;
  }
  return least;
}

std::optional<double> cgroup_cpu_quota(const fs::path& membership, const fs::path& mount) {
  std::optional<double> tightest;
  for (const fs::path& folder : limiting_folders("cpu", membership, mount)) {
    const std::optional<double> quota = quota_in(folder);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

}  // namespace numastream::detail
