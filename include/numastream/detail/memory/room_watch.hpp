#pragma once

#include <cstddef>
#include <type_traits>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

inline thread_local std::size_t unwatched_heap_bytes = 0;

/// For each element of a result. What it owns was not there to be asked for in advance, so this throws `error` when
/// memory is about to run out. Internal runs only move elements.
template <class T>
NUMASTREAM_INLINE inline void watch_room_for(const T& kept, const run& owner) {
  if constexpr (!std::is_trivially_destructible_v<T>) {
    if (owner.is_internal()) return;
    unwatched_heap_bytes += detail::heap_bytes<false>(kept);
    if (unwatched_heap_bytes < unchecked_bytes) return;
    unwatched_heap_bytes = 0;
    check_room(4 * unchecked_bytes, "keeping a stream's elements");
  }
}

}  // namespace numastream::detail
