#include "job.hpp"

void sum_optimised(const summing_loop& loop) {
  numastream::detail::call_vectorised<std::uint64_t>(loop, 0, loop.values.size());
}
