#include "job.hpp"

int main() {
  const std::vector<std::uint64_t> values(1000, 3);
  std::uint64_t optimised = 0;
  std::uint64_t unoptimised = 0;
  sum_optimised({values, optimised});
  numastream::detail::call_vectorised<std::uint64_t>(summing_loop{values, unoptimised}, 0, values.size());
  return optimised == 3000 && unoptimised == 3000 && !__builtin_cpu_supports("avx2") ? 0 : 1;
}
