#pragma once

#include <malloc.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

// Replaces operator new, so only one file of a program may include this.
namespace support {

inline std::atomic<std::size_t> allocation_count{0};
inline std::atomic<std::ptrdiff_t> live_bytes{0};
inline std::atomic<std::ptrdiff_t> peak_bytes{0};

struct heap_use {
  std::size_t allocations;
  std::ptrdiff_t peak_bytes;
};

template <class Body>
heap_use heap_use_of(Body body) {
  const std::size_t count_before = allocation_count;
  const std::ptrdiff_t bytes_before = live_bytes;
  peak_bytes = bytes_before;
  body();
  return {allocation_count - count_before, peak_bytes - bytes_before};
}

inline void* counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  ++allocation_count;
  const std::ptrdiff_t live = live_bytes += static_cast<std::ptrdiff_t>(malloc_usable_size(memory));
  if (live > peak_bytes) peak_bytes = live;
  return memory;
}

inline void release(void* memory) noexcept {
  live_bytes -= static_cast<std::ptrdiff_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace support

// NOLINTBEGIN(misc-definitions-in-headers)
void* operator new(std::size_t bytes) { return support::counted(std::malloc(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return operator new(bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return support::counted(memalign(static_cast<std::size_t>(alignment), bytes));
}
void operator delete(void* memory) noexcept { support::release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { support::release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { support::release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  support::release(memory);
}
// NOLINTEND(misc-definitions-in-headers)
