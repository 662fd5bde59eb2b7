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
/// If set, an allocation fails when this returns true.
inline bool (*refuses_allocation)() = nullptr;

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

// The order is relaxed, so that counting hides no race from ThreadSanitizer.
inline void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) noexcept {
  if (refuses_allocation != nullptr && refuses_allocation()) return nullptr;
  void* const memory = memalign(static_cast<std::size_t>(alignment), bytes);
  const auto size = static_cast<std::ptrdiff_t>(malloc_usable_size(memory));
  allocation_count.fetch_add(1, std::memory_order_relaxed);
  const std::ptrdiff_t live = live_bytes.fetch_add(size, std::memory_order_relaxed) + size;
  if (live > peak_bytes.load(std::memory_order_relaxed)) peak_bytes.store(live, std::memory_order_relaxed);
  return memory;
}

inline void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

inline void release(void* memory) noexcept {
  live_bytes.fetch_sub(static_cast<std::ptrdiff_t>(malloc_usable_size(memory)), std::memory_order_relaxed);
  std::free(memory);
}

}  // namespace support

// NOLINTBEGIN(misc-definitions-in-headers)
void* operator new(std::size_t bytes) { return support::or_throw(support::allocate(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return support::allocate(bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return support::or_throw(support::allocate(bytes, alignment));
}
void operator delete(void* memory) noexcept { support::release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { support::release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { support::release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  support::release(memory);
}
// NOLINTEND(misc-definitions-in-headers)
