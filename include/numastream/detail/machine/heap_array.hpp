#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "numastream/placed_array.hpp"

namespace numastream::detail {

/// The array of `make(0)`, `make(1)` and so on, from the heap and on the calling thread.
template <class T, std::invocable<std::size_t> Make>
placed_array<T> heap_array(std::size_t size, const Make& make) {
  placed_memory memory(size, sizeof(T), alignof(T));
  T* const items = static_cast<T*>(memory.data());
  std::size_t built = 0;
  try {
    for (; built < size; ++built) ::new (static_cast<void*>(items + built)) T(make(built));
  } catch (...) {
    std::destroy_n(items, built);
    throw;
  }
  return {std::move(memory), size};
}

}  // namespace numastream::detail
