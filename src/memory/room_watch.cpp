#include "numastream/detail/memory/room_watch.hpp"

#include <algorithm>
#include <atomic>

#include "numastream/detail/machine/room.hpp"

namespace numastream::detail {

void watch_process_growth(std::size_t size) {
  static std::atomic<std::size_t> grown = 0;
  const std::size_t before = grown.fetch_add(size, std::memory_order_relaxed);
  if (before / unchecked_bytes == (before + size) / unchecked_bytes) return;
  // Reports leave out spare capacity and the heap's own overhead, and other threads go on meanwhile.
  check_room((3 * unchecked_bytes) + std::max(size, unchecked_bytes), "keeping a stream's elements");
}

}  // namespace numastream::detail
