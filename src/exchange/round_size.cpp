#include "numastream/detail/exchange/round_size.hpp"

#include <algorithm>

namespace numastream::detail {

std::size_t usual_round_bytes(const memory_share& share, const run& owner) {
  return share.at_most(owner.seats() * (std::size_t{16} << 20U), 4);
}

std::size_t next_round_size(const rounds& last, std::size_t sent, std::size_t wanted, std::size_t growth) {
  if (last.ranks() != nullptr) {
    sent = last.ranks()->count(sent).total;
    wanted = last.ranks()->count(wanted).total;
    growth = std::ranges::min(last.ranks()->all_gather(growth));
  }
  const interval blocks = last.all_blocks();
  const auto positions = static_cast<double>(last.start_of(blocks.hi) - last.start_of(blocks.lo));
  const double filling = positions * static_cast<double>(wanted) / static_cast<double>(sent + 1) /
                         static_cast<double>(last.plan().block_size());
  const double most = std::min(static_cast<double>(growth) * static_cast<double>(blocks.hi), 0x1p40);
  const std::size_t size = std::max(static_cast<std::size_t>(std::min(filling, most)), 2 * last.workers());
  // A short last round would cost as much as a long one.
  return last.blocks_left() < size + (size / 2) ? last.blocks_left() : size;
}

}  // namespace numastream::detail
