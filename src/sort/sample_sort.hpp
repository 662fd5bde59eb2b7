#pragma once

#include <cstdint>
#include <span>

#include "numastream/sort/ordinals.hpp"

namespace numastream::detail {

/// Below this many keys, one thread sorts faster than several could partition.
inline constexpr std::size_t least_for_parallel_sort = 32768;

/// True if dividing the keys would serve neither other workers nor a prompt stop.
inline bool works_alone(std::size_t keys, const run& owner) {
  return owner.seats() == 1 && owner.stop().least_tasks(keys) == 1;
}

/// Sorts on the calling thread.
void sort_here(std::span<std::uint64_t> keys);
void sort_here(std::span<ranked> keys);

/// Sorts `keys` into `out`, in parallel.
void sample_sort(std::span<const ranked> keys, std::span<ranked> out, const run& owner);

}  // namespace numastream::detail
