#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace numastream::detail {

/// The `origin` of a limit that only the hardware sets.
inline constexpr std::string_view machine_origin = "the machine";

/// How many more bytes one limit lets the process take. The page cache counts as free.
struct memory_bound {
  std::size_t free;
  std::string_view origin;
  bool swap_extends = false;
};

/// The limits that count every mapping, touched or not: `ulimit -v`, `ulimit -d` and strict overcommit.
std::vector<memory_bound> address_space_bounds();
/// All limits: those above, and those of the machine, the usable nodes, the cgroup and Slurm.
std::vector<memory_bound> memory_bounds();

/// The bytes that the tightest of all limits leaves, in physical memory and with swap.
struct memory_room {
  std::size_t resident;
  std::size_t with_swap;
  std::string_view limit;  ///< What sets `with_swap`.
};

memory_room free_memory();

/// The current value of an `RLIMIT_` resource, unless it is unlimited.
std::optional<std::size_t> soft_limit(int resource) noexcept;

}  // namespace numastream::detail
