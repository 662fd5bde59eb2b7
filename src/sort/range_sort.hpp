#pragma once

#include <memory>

#include "numastream/detail/sort/sort_input.hpp"
#include "numastream/detail/sort/sort_rules.hpp"

namespace numastream::detail {

/// Sorts items that are not all in one memory. The exchange scatters them into key ranges, and each range is then
/// sorted in memory by one worker of one rank. A range that turns out too large for that is split again.
///
///     input        | 7 2 9 | 4 1 8 | 3 6 5 |     in encounter order, on any rank
///     exchange     | 2 1 3 | 4 6 5 | 7 9 8 |     by range, and within one still in encounter order
///     out          | 1 2 3 | 4 5 6 | 7 8 9 |     each rank has a run of the ranges
///
/// `out` is sealed. Collective, unless `ranks` is null.
void sort_by_ranges(std::unique_ptr<sort_input> in, const sort_rules& rules, rank_link* ranks, page_list& out);

}  // namespace numastream::detail
