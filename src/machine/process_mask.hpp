#pragma once

// `taskset -a -p` and a change of cpuset set the mask of every thread, while a program that pins a thread sets only
// that one's. Workers must obey the first and not the second, and their own masks cannot tell, since runs keep changing
// those. So the library keeps one sleeping thread, the witness, whose mask nothing inside the process touches.

#include <cstddef>

#include "machine/cpu_mask.hpp"

namespace numastream::detail {

/// Starts the witness on these CPUs, unless there is one. It is done without on one CPU, or if no thread can start.
void start_mask_witness(const cpu_mask& job_cpus);

/// `wanted`, unless the whole process has been moved since then. Then it is the part inside the new mask, or all of
/// that mask if there is none. It costs one system call.
cpu_mask within_process(const cpu_mask& wanted) noexcept;

/// The same for the calling thread's own mask, which also widens again with the process's.
cpu_mask follow_process(const cpu_mask& own) noexcept;

/// How many CPUs the process had been moved to when a thread last looked, or else the largest number.
std::size_t last_imposed_cpu_count() noexcept;

}  // namespace numastream::detail
