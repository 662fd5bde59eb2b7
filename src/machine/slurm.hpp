#pragma once

// Slurm states a job's allocation in its environment, also where no cgroup or CPU mask enforces it.

#include <cstddef>
#include <optional>

namespace numastream::detail {

/// The CPUs of this task if `srun` started it, or else the job's on this host.
std::optional<std::size_t> slurm_cpus();

/// The job's memory on this host, from `--mem` or `--mem-per-cpu`.
std::optional<std::size_t> slurm_memory_bytes();

}  // namespace numastream::detail
