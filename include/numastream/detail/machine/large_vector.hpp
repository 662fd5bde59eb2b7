#pragma once

#include <cstddef>
#include <vector>

namespace numastream::detail {

void* allocate_large(std::size_t bytes, std::size_t alignment);
void free_large(void* memory, std::size_t bytes, std::size_t alignment) noexcept;

template <class T>
struct large_allocator {
  using value_type = T;

  large_allocator() = default;
  template <class U>
  large_allocator(const large_allocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T), alignof(T))); }
  void deallocate(T* items, std::size_t count) noexcept { free_large(items, count * sizeof(T), alignof(T)); }
  friend bool operator==(large_allocator, large_allocator) noexcept { return true; }
};

/// A vector that may grow large. It then lies on huge pages of its own, which go back to the kernel when it is freed,
/// while the heap would keep them. Growing throws `error` if the machine has no room.
template <class T>
using large_vector = std::vector<T, large_allocator<T>>;

}  // namespace numastream::detail
