#pragma once

#include <cstddef>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// Runs `task(worker, i)` for each `i` below `count`, from the lowest, on up to `workers` workers. `then(i)` follows
/// it, one at a time and in order. Nobody waits for that: the worker that completes a sequence carries it on.
void for_each_then_in_sequence(const run& owner, std::size_t workers, std::size_t count,
                               function_ref<void(std::size_t worker, std::size_t i)> task,
                               function_ref<void(std::size_t i)> then);

}  // namespace numastream::detail
