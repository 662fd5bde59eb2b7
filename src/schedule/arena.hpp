#pragma once

#include <cstddef>

#include "machine/cpu_mask.hpp"

namespace numastream::detail {

/// oneTBB sizes itself once, by the main thread's mask at its first use. This makes that happen now, for these CPUs,
/// before a run can pin that thread. It starts no thread.
void size_onetbb_for(const cpu_mask& job_cpus);

/// How many helpers the job's limits on threads leave room for, counting those that it has.
std::size_t affordable_helpers();

/// How many threads oneTBB may lend beside the caller, under the application's current limits.
std::size_t arena_helper_limit() noexcept;

/// Has a oneTBB worker call `task` some time, or perhaps never. False if it could not be queued.
bool enqueue_in_arena(void (*task)() noexcept) noexcept;

}  // namespace numastream::detail
