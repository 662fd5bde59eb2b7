#include "numastream/detail/exchange/round_size.hpp"

#include <algorithm>

namespace numastream::detail {
namespace {

// If keys come at random, the share of repeats in a round is the share of all keys that had been met.
std::size_t expected_keys(const distinct_round_bytes& sizes) {
  const std::size_t all = sizes.keys_before + sizes.keys_sent;
  if (all <= sizes.keys_after) return 4 * sizes.keys_after;  // They may come in a cycle, whose length nothing shows.
  const double repeats = static_cast<double>(all - sizes.keys_after) / static_cast<double>(sizes.keys_sent + 1);
  const double met = static_cast<double>(sizes.keys_before + sizes.keys_after) / 2;
  return std::max(static_cast<std::size_t>(met / std::max(repeats, 1.0 / 64)), sizes.keys_after);
}

}  // namespace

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

std::size_t next_distinct_round_size(const rounds& last, distinct_round_bytes sizes, bool reads_far_ahead,
                                     const memory_share& share) {
  // Memory should follow the keys, so a round is several times as large as all keys will be.
  const std::size_t roomy = std::max(6 * expected_keys(sizes), usual_round_bytes(share, last.owner()));
  const std::size_t wanted = std::max(2 * sizes.keys_after, share.at_most(roomy, 3));
  constexpr std::size_t most_blocks = std::size_t{1} << 20U;  // Each has a few words in memory.
  return std::min(next_round_size(last, sizes.keys_sent + sizes.others, wanted, reads_far_ahead ? 16 : 1), most_blocks);
}

}  // namespace numastream::detail
