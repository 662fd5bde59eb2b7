#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "numastream/detail/base/inline.hpp"

namespace numastream::detail {

/// Starts loading what lies `distance` bytes further on, which need not exist.
NUMASTREAM_INLINE inline void prefetch_past(const void* address, std::size_t distance) noexcept {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + distance));
}

/// For a loop that reads an array and scatters it. With so many writes the processor loses track of the reads.
template <class T>
NUMASTREAM_INLINE inline void prefetch_ahead_of(const T& element) noexcept {
  prefetch_past(std::addressof(element), 4096);
}

}  // namespace numastream::detail
