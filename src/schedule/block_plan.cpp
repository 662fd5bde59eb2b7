#include "numastream/detail/schedule/block_plan.hpp"

#include <algorithm>
#include <bit>

namespace numastream::detail {
namespace {

constexpr std::size_t most_blocks = 65536;
constexpr std::size_t blocks_per_size = 16;

std::size_t divide_up(std::size_t value, std::size_t unit) { return (value / unit) + (value % unit != 0 ? 1 : 0); }

// A few hundred blocks keep slow elements parallel, and a few thousand keep a large machine even. Inputs of billions
// are shared by the thousands of workers of a cluster, so there the count grows as the square root of the size. Powers
// of two make blocks coincide with pages.
std::size_t default_block_size(std::size_t size) {
  const std::size_t count = std::clamp<std::size_t>((std::size_t{1} << (std::bit_width(size) / 2)) / 4, 4096, 262144);
  return std::max(std::bit_ceil(divide_up(size, count)), std::min<std::size_t>(std::bit_floor(size / 256), 65536));
}

}  // namespace

block_plan::block_plan(const extent& positions, block_order order, std::size_t grain) noexcept
    : size_(positions.size), order_(order), access_(positions.access) {
  if (order != block_order::in_order) {
    block_size_ = grain == 0 ? std::max(default_block_size(size_), positions.smallest_block)
                             : grain * std::max<std::size_t>(divide_up(divide_up(size_, grain), most_blocks), 1);
  } else if (grain != 0) {
    block_size_ = grain;
  } else {
    // Doubling keeps a short-circuit lazy and a few slow elements parallel.
    block_size_ = std::max<std::size_t>(positions.largest_block, 1) * positions.block_growth;
    first_size_ = std::min(positions.smallest_block, block_size_);
    ramp_blocks_ = blocks_per_size * static_cast<std::size_t>(std::countr_zero(block_size_ / first_size_));
    ramp_end_ = blocks_per_size * (block_size_ - first_size_);
  }
  if (size_ >= ramp_end_) {
    count_ = ramp_blocks_ + divide_up(size_ - ramp_end_, block_size_);
  } else {
    const std::size_t growth = std::bit_floor((size_ / (blocks_per_size * first_size_)) + 1);
    count_ = (blocks_per_size * static_cast<std::size_t>(std::countr_zero(growth))) +
             divide_up(size_ - (blocks_per_size * first_size_ * (growth - 1)), first_size_ * growth);
  }
  count_ = std::max<std::size_t>(count_, 1);
  chosen_ = {0, count_};
}

block_plan block_plan::only(interval blocks, bool may_join) const noexcept {
  block_plan part = *this;
  part.chosen_ = blocks;
  part.hurries_ &= may_join && blocks.size() == count_;
  if (!may_join && order_ == block_order::joined) part.order_ = block_order::any;
  return part;
}

std::size_t block_plan::start_in_ramp(std::size_t index) const noexcept {
  const std::size_t size = first_size_ << (index / blocks_per_size);
  return (blocks_per_size * (size - first_size_)) + (index % blocks_per_size * size);
}

std::size_t block_plan::joinable_at(std::size_t index, std::size_t positions) const noexcept {
  if (!hurries_ || size_ == endless || index >= ramp_blocks_) return 1;
  const std::size_t size = first_size_ << (index / blocks_per_size);
  // Half of what came before keeps a short-circuit lazy. Blocks of the next size are left for the next claim.
  const std::size_t count = std::min({positions, start_of(index) / 2, block_size_}) / size;
  return std::clamp<std::size_t>(count, 1, blocks_per_size - (index % blocks_per_size));
}

}  // namespace numastream::detail
