#pragma once

#include <cstddef>

namespace numastream::detail {

/// How many threads oneTBB may lend beside the caller, under the application's current limits.
std::size_t arena_helper_limit() noexcept;

/// Has a oneTBB worker call `task` some time, or perhaps never. False if it could not be queued.
bool enqueue_in_arena(void (*task)() noexcept) noexcept;

}  // namespace numastream::detail
