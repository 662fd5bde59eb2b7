#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace numastream::detail {

inline constexpr const char* own_cgroups = "/proc/self/cgroup";
inline constexpr const char* cgroup_mount = "/sys/fs/cgroup";

/// The tightest CPU quota, in CPUs, of the process's cgroup and its ancestors. Reads versions 1 and 2.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& membership = own_cgroups,
                                       const std::filesystem::path& mount = cgroup_mount);

/// The least memory that the limits of those cgroups leave, if the page cache were dropped.
std::optional<std::size_t> cgroup_free_memory(const std::filesystem::path& membership = own_cgroups,
                                              const std::filesystem::path& mount = cgroup_mount);
/// The same for `memory.high`.
std::optional<std::size_t> cgroup_memory_below_high();

/// How many more threads or processes their `pids.max` allows.
std::optional<std::size_t> cgroup_spare_tasks();

/// The limit less what is used, or zero if usage exceeds it.
constexpr std::size_t left_of(std::size_t limit, std::size_t used) noexcept { return limit - std::min(limit, used); }

/// The number that a file starts with. Absent if it stands for no limit.
std::optional<std::size_t> number_in(const std::filesystem::path& file);

/// Adds up the numbers that follow these names at the start of a file's lines. Absent if none is there.
std::optional<std::size_t> sum_of_fields(const std::filesystem::path& file,
                                         std::initializer_list<std::string_view> names);

}  // namespace numastream::detail
