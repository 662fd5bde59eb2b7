#include "machine/cgroup.hpp"

#include <fstream>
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

}  // namespace

std::optional<double> cgroup_cpu_quota(const fs::path& membership, const fs::path& mount) {
  std::optional<double> tightest;
  for (const fs::path& folder : limiting_folders("cpu", membership, mount)) {
    const std::optional<double> quota = quota_in(folder);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

}  // namespace numastream::detail
