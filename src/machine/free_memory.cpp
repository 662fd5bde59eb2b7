#include "machine/free_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <limits>
#include <string>

#include "machine/cgroup.hpp"
#include "machine/job_limits.hpp"
#include "machine/slurm.hpp"

namespace numastream::detail {
namespace {

using names = std::initializer_list<std::string_view>;

std::size_t of_machine(names fields) { return sum_of_fields("/proc/meminfo", fields).value_or(0) * 1024; }
std::size_t of_process(names fields) { return sum_of_fields("/proc/self/status", fields).value_or(0) * 1024; }

// A node has no MemAvailable. What could be freed on it counts, less its share of what the kernel keeps in reserve.
std::size_t available_on(const std::vector<int>& nodes) {
  const names reclaimable = {"MemFree:", "Active(file):", "Inactive(file):", "SReclaimable:"};
  std::size_t free = 0;
  std::size_t total = 0;
  for (const int node : nodes) {
    const std::string file = "/sys/devices/system/node/node" + std::to_string(node) + "/meminfo";
    free += sum_of_fields(file, reclaimable).value_or(0) * 1024;
    total += sum_of_fields(file, {"MemTotal:"}).value_or(0) * 1024;
  }
  const double share = static_cast<double>(total) / static_cast<double>(std::max(of_machine({"MemTotal:"}), total + 1));
  const std::size_t reserve = left_of(of_machine(reclaimable), of_machine({"MemAvailable:"}));
  return left_of(free, static_cast<std::size_t>(share * static_cast<double>(reserve)));
}

std::optional<std::size_t> left_to_commit() {
  constexpr std::size_t strict = 2;
  if (number_in("/proc/sys/vm/overcommit_memory") != strict) return std::nullopt;
  // The kernel keeps these back, so that somebody can still log in and end a process.
  const std::size_t for_root = number_in("/proc/sys/vm/admin_reserve_kbytes").value_or(0) * 1024;
  const std::size_t for_user = number_in("/proc/sys/vm/user_reserve_kbytes").value_or(0) * 1024;
  const std::size_t left = left_of(of_machine({"CommitLimit:"}), of_machine({"Committed_AS:"}) + for_root);
  return left_of(left, std::min(for_user, (of_process({"VmSize:"}) + left) / 32));
}

}  // namespace

std::optional<std::size_t> soft_limit(int resource) noexcept {
  rlimit limit{};
  if (::getrlimit(static_cast<decltype(RLIMIT_AS)>(resource), &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return std::nullopt;
  }
  return limit.rlim_cur;
}

std::vector<memory_bound> address_space_bounds() {
  std::vector<memory_bound> bounds;
  if (const auto limit = soft_limit(RLIMIT_AS)) {
    bounds.push_back({left_of(*limit, of_process({"VmSize:"})), "the limit on address space (ulimit -v)"});
  }
  if (const auto limit = soft_limit(RLIMIT_DATA)) {
    bounds.push_back({left_of(*limit, of_process({"VmData:"})), "the limit on data (ulimit -d)"});
  }
  if (const auto left = left_to_commit()) bounds.push_back({*left, "strict overcommit (vm.overcommit_memory=2)"});
  return bounds;
}

std::vector<memory_bound> memory_bounds() {
  std::vector<memory_bound> bounds = address_space_bounds();
  if (const auto available = sum_of_fields("/proc/meminfo", {"MemAvailable:"})) {
    bounds.push_back({.free = *available * 1024, .origin = machine_origin, .swap_extends = true});
  }
  if (const auto nodes = memory_nodes(); nodes.origin != machine_origin) {
    bounds.push_back({.free = available_on(nodes.value), .origin = nodes.origin, .swap_extends = true});
  }
  if (const auto free = cgroup_free_memory()) bounds.push_back({*free, "the cgroup's limit"});
  // Past this one the kernel does not kill a process, but slows it almost to a halt unless it can swap.
  if (const auto free = cgroup_memory_below_high()) {
    bounds.push_back({.free = *free, .origin = "the cgroup's memory.high", .swap_extends = true});
  }
  if (const auto limit = slurm_memory_bytes()) {
    bounds.push_back({left_of(*limit, of_process({"RssAnon:", "RssShmem:"})), "Slurm's allocation"});
  }
  return bounds;
}

memory_room free_memory() {
  constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  const std::size_t swap = of_machine({"SwapFree:"});
  memory_room room{.resident = unlimited, .with_swap = unlimited, .limit = {}};
  for (const memory_bound& bound : memory_bounds()) {
    room.resident = std::min(room.resident, bound.free);
    const std::size_t with_swap = bound.free + (bound.swap_extends ? swap : 0);
    if (with_swap < room.with_swap) room = {.resident = room.resident, .with_swap = with_swap, .limit = bound.origin};
  }
  return room;
}

}  // namespace numastream::detail
