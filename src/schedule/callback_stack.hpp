#pragma once

#include <cstddef>

namespace numastream::detail {

/// Calls `task` with at least `bytes` of stack: the thread's own if that is large enough, or else a spare one that
/// the thread then keeps. oneTBB fixes its workers' stacks when it starts, which the application may have made it do.
void call_with_stack(std::size_t bytes, void (*task)() noexcept) noexcept;

}  // namespace numastream::detail
