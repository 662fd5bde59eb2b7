#include "numastream/detail/pipeline/growing_array.hpp"

#include <cstring>

#include "machine/pages.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

bool has_long_stripes(std::size_t size, run::locator home_of, const run& owner) {
  const std::vector<stripe> found = owner.find_stripes(size, home_of);
  return !found.empty() && size / found.size() > 3 * stripe_length(size, owner.layout()) / 2;
}

}  // namespace

growing_array::growing_array(std::size_t most, std::size_t element_size, std::size_t alignment,
                             std::optional<placement> where, run::locator home_of, const run& owner)
    : owner_(owner), element_size_(element_size), alignment_(alignment) {
  if (most < 16 * huge_page_bytes / element_size || most > endless / 2 / element_size) return;
  const topology& machine = owner.layout().machine();
  const bool has_nodes = machine.simulated() || machine.nodes().size() > 1;
  // First touch spreads the pages only if pinned workers of all nodes do the writing.
  if (has_nodes && (!owner.chooses_stripes(where) || !owner.follows_homes() || has_long_stripes(most, home_of, owner)))
    return;
  // A huge page goes whole to one of the two nodes whose stripes meet in it.
  has_huge_pages_ =
      !has_nodes || machine.simulated() || stripe_length(most, owner.layout()) * element_size >= 4 * huge_page_bytes;
  try {
    require_room(most * element_size, "the most that a stream could yield");
    memory_ = has_nodes
                  ? placed_memory::by_first_touch(most * element_size, alignment, has_huge_pages_, machine)
                  : placed_memory(most, element_size, alignment, where.value_or(placement::caller), owner.layout());
    room_ = most * element_size;
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): staging asks only for what the result needs.
  }
}

void growing_array::append(const block& at, std::span<const page_ptr> pages) {
  std::size_t bytes = 0;
  for (const page_ptr& each : pages) bytes += each->size * element_size_;
  if (!order_.wait(at)) return;
  const std::size_t start = std::exchange(bytes_, bytes_ + bytes);
  extend(stripes_, size(), at.node);
  order_.pass(at);

  auto* const data = static_cast<std::byte*>(memory_.data());
  if (!has_huge_pages_) populate_pages(data + start, bytes);
  std::size_t end = start;
  for (const page_ptr& each : pages) {
    std::memcpy(data + end, each->memory.get(), each->size * element_size_);
    end += each->size * element_size_;
    at.traffic().note_on_node(access::read, each->node, each->length);
  }
  // On a simulated machine the array gets its plan only at the end.
  owner_.layout().machine().simulated() ? at.traffic().note_on_node(access::write, at.node, bytes)
                                        : at.traffic().note(access::write, data + start, bytes);
  // Workers that meet on a new huge page would each clear one, so whoever enters a page faults the next one in.
  // With several nodes, that might be another's.
  const std::size_t ahead = (end / huge_page_bytes + 1) * huge_page_bytes;
  const bool may_fault_ahead = owner_.layout().machine().simulated() || owner_.layout().teams().size() == 1;
  if (may_fault_ahead && start / huge_page_bytes != end / huge_page_bytes && ahead + huge_page_bytes <= room_) {
    populate_pages(data + ahead, huge_page_bytes);
  }
}

placed_memory growing_array::finish() {
  if (owner_.layout().teams().size() > 1) {
    if (bytes_ > 0) memory_.remember_stripes(stripes_, element_size_, owner_.layout());
    // Where little is kept, the stripes are too short for later runs to be local, and a copy costs little.
    if (bytes_ < room_ / 8) return striped_copy();
  }
  memory_.shrink_to(bytes_);
  return std::move(memory_);
}

placed_memory growing_array::striped_copy() const {
  const run internal = owner_.internal();
  const run::phase moving(internal, phase_names::result);
  placed_memory copy(size(), element_size_, alignment_, placement::striped, internal.layout());
  const auto in = [&](const placed_memory& memory, std::size_t position) {
    return static_cast<std::byte*>(memory.data()) + (position * element_size_);
  };
  const auto home_of = [&](std::size_t position) { return home{.node = spread_node_of(in(copy, position))}; };
  if (size() == 0) return copy;
  internal.execute(internal.plan({.size = size(), .smallest_block = 4096}, block_order::any), home_of,
                   [&](const block& at) {
                     const std::size_t bytes = (at.hi - at.lo) * element_size_;
                     std::memcpy(in(copy, at.lo), in(memory_, at.lo), bytes);
                     at.traffic().note(access::read, in(memory_, at.lo), bytes);
                     at.traffic().note(access::write, in(copy, at.lo), bytes);
                     return true;
                   });
  return copy;
}

}  // namespace numastream::detail
