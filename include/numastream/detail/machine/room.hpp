#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace numastream::detail {

/// Asking the kernel what is free would cost more than using this much, so less is always granted.
inline constexpr std::size_t unchecked_bytes = std::size_t{4} << 20U;

/// What the machine, the cgroup and the process's limits left a moment ago, without swap.
std::size_t recently_free();

void check_room(std::size_t size, std::string_view what);

/// Throws `error` unless the machine, the cgroup and the process's limits can give `size` more bytes for `what`.
inline void require_room(std::size_t size, std::string_view what) {
  if (size >= unchecked_bytes) check_room(size, what);
}

/// Such as "1.5 GiB".
std::string format_memory(std::size_t size);

}  // namespace numastream::detail
