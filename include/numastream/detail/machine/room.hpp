#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace numastream::detail {

/// Smaller requests are granted unchecked, since asking the kernel what is free would take longer than filling them.
inline constexpr std::size_t unchecked_bytes = std::size_t{4} << 20U;

/// The bytes of memory, without swap, that the machine, the cgroup and the process's limits left free up to 50 ms ago.
std::size_t recently_free();

void check_room(std::size_t size, std::string_view what);

/// Throws `error` unless the machine, the cgroup and the process's limits can give `size` more bytes for `what`.
inline void require_room(std::size_t size, std::string_view what) {
  if (size >= unchecked_bytes) check_room(size, what);
}

/// Such as "1.5 GiB".
std::string format_memory(std::size_t size);

}  // namespace numastream::detail
