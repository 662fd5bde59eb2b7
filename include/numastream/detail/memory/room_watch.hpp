#pragma once

#include <cstddef>
#include <type_traits>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/memory/heap_bytes.hpp"

// A result cannot spill, and its size is not known beforehand. So whatever builds one reports its growth here, and gets
// an `error` when memory is about to run out.
namespace numastream::detail {

/// All the bytes that this thread has reported.
inline thread_local std::size_t kept_bytes = 0;

inline constexpr std::size_t kept_bytes_per_report = std::size_t{256} << 10U;

void watch_process_growth(std::size_t size);

NUMASTREAM_INLINE inline void note_kept(std::size_t size) {
  const std::size_t steps = ((kept_bytes + size) / kept_bytes_per_report) - (kept_bytes / kept_bytes_per_report);
  kept_bytes += size;
  if (steps > 0) [[unlikely]]
    watch_process_growth(steps * kept_bytes_per_report);
}

/// Reports what a value owns.
template <class T>
NUMASTREAM_INLINE inline void note_owned_by([[maybe_unused]] const T& kept) {
  if constexpr (!std::is_trivially_destructible_v<T>) note_kept(detail::heap_bytes<false, true>(kept));
}

}  // namespace numastream::detail
