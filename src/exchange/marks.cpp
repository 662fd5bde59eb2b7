#include "numastream/detail/exchange/marks.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {
namespace {

constexpr std::array kinds{&codec_of<std::uint64_t>};

}  // namespace

marks::marks(std::size_t blocks, memory_share& share, const run& owner)
    : blocks_(blocks), charge_(&share, blocks * sizeof(marked_block)), writers_(owner) {
  rank_link* const link = owner.ranks();
  const auto greatest = [&](std::size_t own) {
    return link != nullptr ? std::ranges::max(link->all_gather(own)) : own;
  };
  const std::size_t ranks = link != nullptr ? link->size() : 1;
  const std::size_t slots = std::bit_ceil(greatest(blocks));
  const std::size_t per_rank = std::min(
      {slots, std::bit_ceil(greatest(std::max<std::size_t>(4 * owner.seats(), 32))), std::bit_floor(65536 / ranks)});
  first_slot_ = link != nullptr ? link->rank() * slots : 0;
  shift_ = static_cast<unsigned>(std::countr_zero(slots / per_rank));
  places_.emplace(page_store::description{kinds, "distinct"}, per_rank * ranks, share, owner);
}

void marks::mark(std::span<const std::uint64_t> places, std::size_t seat) {
  const writer::handle out(writers_.of(seat, *places_, seat, std::size_t{0}, by_block{shift_}));
  for (const std::uint64_t place : places) out.add_made([place] { return place; });
}

void marks::deliver() {
  finish_writers(writers_, places_->owner());
  places_->deliver();
  std::size_t size = 0;
  for (const marked_block& each : blocks_) size += sizeof each + (each.size / 8);
  require_room(size, "distinct");
  charge_.set(size);
  places_->for_each_partition([&](std::size_t partition, std::size_t /*seat*/) {
    const std::size_t first = (partition << shift_) - first_slot_;
    for (std::size_t block = first; block < std::min(first + (std::size_t{1} << shift_), blocks_.size()); ++block) {
      blocks_[block].bits.resize((blocks_[block].size / 64) + 1);
    }
    page_reader reader;
    places_->read(partition, reader, [&, own = blocks_.data(), base = first_place_of(0)](item_span places) {
      for (const std::uint64_t place : places.as<std::uint64_t>()) {
        const std::uint64_t element = place & ((std::uint64_t{1} << element_bits) - 1);
        own[(place - base) >> element_bits].bits[element / 64] |= std::uint64_t{1} << (element % 64);
      }
    });
  });
  places_.reset();
}

std::size_t marks::list(std::size_t block, std::size_t lo, std::size_t hi, std::uint16_t* out) const noexcept {
  const std::vector<std::uint64_t>& bits = blocks_[block].bits;
  std::size_t count = 0;
  for (std::size_t start = lo, end = 0; start < hi && !bits.empty(); start = end) {
    end = std::min((start | 63U) + 1, hi);
    std::uint64_t word = (bits[start / 64] >> (start % 64)) & (~std::uint64_t{0} >> (64 - (end - start)));
    for (; word != 0; word &= word - 1) {
      out[count++] = static_cast<std::uint16_t>(start - lo + static_cast<std::size_t>(std::countr_zero(word)));
    }
  }
  return count;
}

}  // namespace numastream::detail
