#include "machine/free_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include "machine/cgroup.hpp"

namespace numastream::detail {

memory_room free_memory() {
  constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  memory_room room{.resident = unlimited, .with_swap = unlimited, .limit = {}};
  const auto lower_to = [&](std::size_t free, std::size_t swap, std::string_view limit) {
    room.resident = std::min(room.resident, free);
    if (free + swap < room.with_swap) room = {.resident = room.resident, .with_swap = free + swap, .limit = limit};
  };
  const auto lower_to_rlimit = [&](auto resource, std::string_view field, std::string_view name) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
    const std::size_t used = sum_of_fields("/proc/self/status", {field}).value_or(0) * 1024;
    lower_to(limit.rlim_cur - std::min<std::size_t>(used, limit.rlim_cur), 0, name);
  };

  if (const auto available = sum_of_fields("/proc/meminfo", {"MemAvailable:"})) {
    lower_to(*available * 1024, sum_of_fields("/proc/meminfo", {"SwapFree:"}).value_or(0) * 1024, "the machine");
  }
  if (const auto free = cgroup_free_memory()) lower_to(*free, 0, "the cgroup's limit");
  lower_to_rlimit(RLIMIT_AS, "VmSize:", "the limit on address space (ulimit -v)");
  lower_to_rlimit(RLIMIT_DATA, "VmData:", "the limit on data (ulimit -d)");
  return room;
}

}  // namespace numastream::detail
