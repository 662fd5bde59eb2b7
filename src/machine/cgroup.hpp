#pragma once

#include <filesystem>
#include <optional>

namespace numastream::detail {

/// The tightest CPU quota, in CPUs, of the process's cgroup and its ancestors. Reads versions 1 and 2.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& membership = "/proc/self/cgroup",
                                       const std::filesystem::path& mount = "/sys/fs/cgroup");

}  // namespace numastream::detail
