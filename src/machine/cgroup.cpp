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
  // "max" or -1 means that there is no limit.
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

// The tightest of the limits that `read` finds in those folders.
template <class Read>
auto tightest(const std::string& controller, const fs::path& membership, const fs::path& mount, Read read) {
  decltype(read(mount)) least;
  for (const fs::path& folder : limiting_folders(controller, membership, mount)) {
    const auto limit = read(folder);
    if (limit && (!least || *limit < *least)) least = limit;
  }
  return least;
}

std::optional<std::size_t> left_in(const fs::path& folder, const char* limit_file, const char* usage_file,
                                   std::initializer_list<std::string_view> cache) {
  const std::optional<std::size_t> limit = number_in(folder / limit_file);
  if (!limit) return std::nullopt;
  const std::size_t usage = number_in(folder / usage_file).value_or(0);
  const std::size_t held = left_of(usage, sum_of_fields(folder / "memory.stat", cache).value_or(0));
  return left_of(*limit, held);
}

std::optional<std::size_t> left_in_version_2(const fs::path& folder, const char* limit_file) {
  return left_in(folder, limit_file, "memory.current", {"active_file", "inactive_file"});
}

std::optional<std::size_t> free_memory_in(const fs::path& folder) {
  if (const auto free = left_in_version_2(folder, "memory.max")) return free;
  return left_in(folder, "memory.limit_in_bytes", "memory.usage_in_bytes",
                 {"total_active_file", "total_inactive_file"});
}

}  // namespace

std::optional<std::size_t> number_in(const fs::path& file) {
  std::size_t number = 0;
  // "max", or a number near 2^63, means that there is no limit.
  if (std::ifstream(file) >> number && number < std::size_t{1} << 62U) return number;
  return std::nullopt;
}

std::optional<std::size_t> sum_of_fields(const fs::path& file, std::initializer_list<std::string_view> names) {
  std::optional<std::size_t> sum;
  std::ifstream lines(file);
  for (std::string name; lines >> name; lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    std::size_t number = 0;
    if (name == "Node") lines >> number >> name;  // A node's meminfo starts each line with "Node 0".
    if (std::ranges::find(names, name) != names.end() && lines >> number) sum = sum.value_or(0) + number;
  }
  return sum;
}

std::optional<double> cgroup_cpu_quota(const fs::path& membership, const fs::path& mount) {
  return tightest("cpu", membership, mount, quota_in);
}

std::optional<std::size_t> cgroup_free_memory(const fs::path& membership, const fs::path& mount) {
  return tightest("memory", membership, mount, free_memory_in);
}

std::optional<std::size_t> cgroup_memory_below_high() {
  return tightest("memory", own_cgroups, cgroup_mount,
                  [](const fs::path& folder) { return left_in_version_2(folder, "memory.high"); });
}

std::optional<std::size_t> cgroup_spare_tasks() {
  return tightest("pids", own_cgroups, cgroup_mount, [](const fs::path& folder) {
    std::optional<std::size_t> spare = number_in(folder / "pids.max");
    if (spare) spare = left_of(*spare, number_in(folder / "pids.current").value_or(0));
    return spare;
  });
}

}  // namespace numastream::detail
