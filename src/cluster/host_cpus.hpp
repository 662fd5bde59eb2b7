#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "machine/cpu_mask.hpp"
#include "numastream/executor.hpp"
#include "numastream/topology.hpp"

namespace numastream::detail {

/// The CPUs that fall to rank `own` of a host whose ranks may use `masks`. CPUs that the same ranks may use are split
/// evenly among those, along nodes and cores. Ranks share a CPU only where one of them would have none.
std::vector<int> divide_cpus(const topology& machine, std::span<const cpu_mask> masks, std::size_t own);

/// The same executor on some of its CPUs. Unless it has a memory budget, it gets its part of what `ranks` would share.
executor confined(const executor& wanted, const std::vector<int>& cpus, std::size_t ranks);

}  // namespace numastream::detail
