#include "numastream/detail/sort/sort_input.hpp"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "sort/sorted_runs.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t largest_chunk = std::size_t{32} << 20U;

}  // namespace

sort_input::sort_input(const sort_rules& rules, memory_share& share, const run& owner)
    : rules_(rules),
      share_(share),
      owner_(owner),
      lanes_(owner),
      runs_(std::make_unique<run_store>(rules, share, owner)) {}

sort_input::~sort_input() {
  for (std::size_t seat = 0; seat < lanes_.size(); ++seat) clear(lanes_[seat]);
}

block_plan sort_input::plan(extent positions, bool ordered) const {
  if (ordered) return owner_.plan(positions, block_order::in_order);
  // To keep the sort stable, a run on disk holds only adjacent blocks. So long blocks make for few runs.
  if (!share_.allows(std::min(positions.size, endless / rules_.working_bytes) * rules_.working_bytes)) {
    positions.smallest_block = std::max(positions.smallest_block, std::bit_floor(positions.size / 16 / lanes_.size()));
  }
  return owner_.plan(positions, block_order::joined);
}

sort_input::lane& sort_input::begin_block(const block& at) {
  lane& own = lanes_[at.seat];
  if (std::exchange(own.next_position, at.hi) != at.lo) {
    end_piece(own);
    own.block = at.index;
  }
  return own;
}

void sort_input::end_piece(lane& own) const {
  if (own.next == own.start) return;
  const std::size_t size = static_cast<std::size_t>(own.next - own.start) / rules_.codec.size;
  own.pieces.push_back({.elements = {own.start, size}, .block = own.block, .sequence = own.sequence++});
  own.start = own.next;
  own.uncounted_heap += 2 * sizeof(piece);
}

void sort_input::count_gains(lane& own) {
  const auto added = static_cast<std::size_t>(own.next - std::exchange(own.counted, own.next));
  const std::size_t gained = (added / rules_.codec.size * rules_.working_bytes) + std::exchange(own.uncounted_heap, 0);
  own.cost += gained;
  share_.add(gained);
  const bool can_spill = rules_.codec.is_record || rules_.codec.write != nullptr;
  if (!spilling_ && share_.exceeded()) {
    if (!can_spill) throw_cannot_spill(rules_.codec.name, "sorted", share_.limit());
    spilling_ = true;
  }
  // Such a type may own far more than it shows.
  if (!can_spill && own.cost / unchecked_bytes != (own.cost - gained) / unchecked_bytes) {
    require_room(share_.used() / 2,
                 "sorting `" + std::string(rules_.codec.name) + "`, which has no `serialize` function,");
  }
}

void sort_input::make_room(lane& own, std::size_t count) {
  count_gains(own);
  if (spilling_ && own.cost >= runs_->worker_bytes()) spill(own);
  const std::size_t size = rules_.codec.size;
  if (static_cast<std::size_t>(own.end - own.next) >= count * size) return;
  end_piece(own);
  // A chunk is counted when it is full, so it must be a small part of the worker's share.
  const std::size_t grown = std::min(own.chunk_bytes * 4, largest_chunk);
  if (share_.allows(grown / size * rules_.working_bytes * 8 * lanes_.size())) own.chunk_bytes = grown;
  const std::size_t capacity = std::max(count, own.chunk_bytes / size);
  own.start = static_cast<std::byte*>(own.chunks.emplace_back(rules_.codec.allocate(capacity, owner_)).data());
  own.counted = own.next = own.start;
  own.end = own.start + (capacity * size);
}

void sort_input::spill(lane& own) {
  end_piece(own);
  std::vector<element_span> adjacent;
  for (std::size_t first = 0, last = 0; first < own.pieces.size(); first = last) {
    adjacent.clear();
    std::size_t size = 0;
    for (; last < own.pieces.size() && own.pieces[last].block == own.pieces[first].block; ++last) {
      size += adjacent.emplace_back(own.pieces[last].elements).size;
    }
    runs_->add({own.pieces[first].block, own.pieces[first].sequence}, {adjacent, size});
  }
  clear(own);
}

void sort_input::clear(lane& own) noexcept {
  const element_codec& codec = rules_.codec;
  codec.destroy(own.start, static_cast<std::size_t>(own.next - own.start) / codec.size);
  for (const piece& each : own.pieces) codec.destroy(each.elements.data, each.elements.size);
  own.pieces.clear();
  own.chunks.clear();
  own.start = own.counted = own.next = own.end = nullptr;
  share_.remove(std::exchange(own.cost, 0));
}

std::shared_ptr<spilled_elements> sort_input::merge_spilled() {
  if (!spilling_) return nullptr;
  owner_.for_each_task(lanes_.size(), [&](std::size_t seat) { spill(lanes_[seat]); });
  // The heap would keep what the lanes freed, while the merge maps as much again.
  ::malloc_trim(0);
  return runs_->merge_all();
}

void sort_input::sort_in_memory(function_ref<void(const sort_source&)> sort) {
  std::vector<piece> pieces;
  for (std::size_t seat = 0; seat < lanes_.size(); ++seat) {
    end_piece(lanes_[seat]);
    pieces.insert(pieces.end(), lanes_[seat].pieces.begin(), lanes_[seat].pieces.end());
  }
  std::ranges::sort(pieces, {}, [](const piece& each) { return std::pair(each.block, each.sequence); });
  std::vector<element_span> spans;
  spans.reserve(pieces.size());
  std::size_t size = 0;
  for (const piece& each : pieces) size += spans.emplace_back(each.elements).size;
  sort({spans, size, [&] {
          for (std::size_t seat = 0; seat < lanes_.size(); ++seat) clear(lanes_[seat]);
        }});
}

}  // namespace numastream::detail
