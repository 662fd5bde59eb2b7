#include "job.hpp"

// The optimiser may keep only a private clone of it. This makes it emit the copy that other object files can call.
template bool numastream::detail::call_wide(const summing_loop&, std::size_t, std::size_t);

void sum_optimised(const summing_loop& loop) {
  numastream::detail::call_vectorised<std::uint64_t>(loop, 0, loop.values.size());
}
