#pragma once

#include <atomic>
#include <cstddef>

namespace numastream::detail {

/// An atomic minimum. True if it changed the value.
inline bool lower_to(std::atomic<std::size_t>& value, std::size_t limit) noexcept {
  for (std::size_t seen = value.load(); limit < seen;) {
    if (value.compare_exchange_weak(seen, limit)) return true;
  }
  return false;
}

}  // namespace numastream::detail
