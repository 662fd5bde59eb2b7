#pragma once

#include <cstddef>
#include <string_view>

namespace numastream::detail {

/// How many more bytes the process can take.
struct memory_room {
  std::size_t resident;
  std::size_t with_swap;
  std::string_view limit;  ///< What sets `with_swap`.
};

/// The least that the machine, the cgroup, RLIMIT_AS and RLIMIT_DATA leave. The page cache counts as free.
memory_room free_memory();

}  // namespace numastream::detail
