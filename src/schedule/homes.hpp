#pragma once

#include <cstddef>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/executor_state.hpp"

namespace numastream::detail {

/// The nodes of `home_of(0)`, `home_of(1)` and so on. It asks the kernel, or the plan where there is no kernel to ask.
std::vector<int> find_nodes(const topology& machine, std::size_t count, run::locator home_of);

/// The home of one of a block's positions.
home home_of_block(const block_plan& plan, std::size_t index, run::locator home_of);

/// For each of the blocks, the team whose queue is nearest its home. Those whose data is made on the spot are dealt in
/// stripes, as an array of it would be. Those whose data has yet to be read in are divided as a partitioned array is,
/// which suits the kernel's readahead.
std::vector<std::size_t> home_teams(const block_plan& plan, interval blocks, run::locator home_of,
                                    const executor_state& executor);

}  // namespace numastream::detail
