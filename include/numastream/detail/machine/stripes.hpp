#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include "numastream/worker_layout.hpp"

// How `placement::striped` deals positions to nodes. A *cycle* has one block of an ordered run for each worker, so all
// workers can hold neighbouring blocks at once, each on its own node:
//
//     block   0 1 2 3 | 4 5 6 7 | 8 9 10 11 | 12 13 14 15 | ...      two nodes of four workers
//     node       0    |    1    |     0     |      1      |
//
// Stripes count elements, and not bytes, so arrays of one length lie side by side whatever their types.
namespace numastream::detail {

/// Positions on one node, from the end of the stripe before.
struct stripe {
  std::size_t end;
  int node;
};

inline constexpr std::size_t usual_ordered_block = 16384;

/// The block of an ordered run over an array. Those of a long array are longer, so that its stripes hold huge pages.
constexpr std::size_t ordered_block_for(std::size_t size) noexcept {
  return std::bit_ceil(std::clamp(size / 512, usual_ordered_block, 4 * usual_ordered_block));
}

/// The usual length of a stripe of such an array.
inline std::size_t stripe_length(std::size_t size, const worker_layout& layout) noexcept {
  return ordered_block_for(size) * layout.workers().size() / layout.teams().size();
}

/// Each stripe of an array takes one of the 65,000 mappings that a process may have.
inline constexpr std::size_t most_stripes = 4096;

/// Deals `[0, size)` in cycles of one `block` for each worker, or in longer ones if that would make more than `most`
/// stripes. What is left at the end is divided in proportion to the workers.
std::vector<stripe> deal_stripes(std::size_t size, std::size_t block, const worker_layout& layout,
                                 std::size_t most = most_stripes);

/// The position must lie before the last stripe's end.
inline int node_at(std::span<const stripe> stripes, std::size_t position) noexcept {
  return std::ranges::upper_bound(stripes, position, {}, &stripe::end)->node;
}

/// Adds the positions up to `end`, to the last stripe if that is on the same node.
void extend(std::vector<stripe>& stripes, std::size_t end, int node);

/// True if the stripes give no node much more than its share, and are `least_length` long on average.
bool is_evenly_spread(std::span<const stripe> stripes, std::size_t least_length, const worker_layout& layout);

}  // namespace numastream::detail
