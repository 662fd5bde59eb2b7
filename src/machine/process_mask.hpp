#pragma once

// `taskset -a -p` and a change of cpuset set the mask of every thread, while a program that pins a thread sets only
// that one's. Workers must obey the first and not the second, and their own masks cannot tell, since runs keep changing
// those. So the library keeps one sleeping thread, the witness, whose mask nothing inside the process touches.

#include <cstddef>

#include "machine/cpu_mask.hpp"

namespace numastream::detail {

/// Starts the witness on these CPUs, unless there is one. None is started on a single CPU, or if no thread can start.
void start_mask_witness(const cpu_mask& job_cpus);

/// Returns `wanted`, unless a new mask has been imposed on the whole process. Then it returns the part of `wanted`
/// inside that mask, or the whole mask if they do not overlap. It costs one system call.
cpu_mask within_process(const cpu_mask& wanted) noexcept;

/// The same for the calling thread's own mask, which also widens again with the process's.
cpu_mask follow_process(const cpu_mask& own) noexcept;

/// The number of CPUs in the imposed mask when a thread last looked, or `SIZE_MAX` if none has been imposed.
std::size_t last_imposed_cpu_count() noexcept;

}  // namespace numastream::detail
