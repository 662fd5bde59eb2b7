#pragma once

// The members of `job_limits`, one at a time, for code that needs only one.

#include <cstddef>
#include <optional>
#include <vector>

#include "machine/cpu_mask.hpp"
#include "numastream/job_limits.hpp"

namespace numastream::detail {

resource_limit<cpu_mask> job_cpus();
std::optional<resource_limit<std::size_t>> allocated_cpus();
std::optional<resource_limit<std::size_t>> spare_threads();
resource_limit<std::size_t> worker_stack_bytes();
resource_limit<std::vector<int>> memory_nodes();

}  // namespace numastream::detail
