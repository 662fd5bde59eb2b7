#pragma once

#include <cstdint>
#include <vector>

#include "numastream/detail/pipeline/vectorise.hpp"

/// Both object files instantiate the library's templates for this loop, and the linker keeps one copy of each.
struct summing_loop {
  NUMASTREAM_INLINE bool operator()(std::size_t lo, std::size_t hi) const {
    std::uint64_t sum = 0;
    for (; lo < hi; ++lo) sum += values[lo];
    total = sum;
    return true;
  }

  const std::vector<std::uint64_t>& values;
  std::uint64_t& total;
};

void sum_optimised(const summing_loop& loop);
