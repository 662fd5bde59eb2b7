#include "numastream/detail/pipeline/growing_array.hpp"

#include <cstring>

#include "machine/pages.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {

growing_array::growing_array(std::size_t most, std::size_t element_size, std::size_t alignment,
                             std::optional<placement> where, const run& owner)
    : element_size_(element_size) {
  const topology& machine = owner.layout().machine();
  if (machine.simulated() || machine.nodes().size() > 1 || most < 16 * huge_page_bytes / element_size ||
      most > endless / 2 / element_size) {
    return;
  }
  try {
    require_room(most * element_size, "the most that a stream could yield");
    memory_ = placed_memory(most, element_size, alignment, where.value_or(placement::caller), owner.layout());
    room_ = most * element_size;
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): staging asks only for what the result needs.
  }
}

void growing_array::append(const block& at, std::span<const page_ptr> pages) noexcept {
  std::size_t bytes = 0;
  for (const page_ptr& each : pages) bytes += each->size * element_size_;
  if (!order_.wait(at)) return;
  const std::size_t start = std::exchange(bytes_, bytes_ + bytes);
  order_.pass(at);

  auto* const data = static_cast<std::byte*>(memory_.data());
  std::size_t end = start;
  for (const page_ptr& each : pages) {
    std::memcpy(data + end, each->memory.get(), each->size * element_size_);
    end += each->size * element_size_;
  }
  // Workers that meet on a new huge page would each clear one, so whoever enters a page faults the next one in.
  const std::size_t ahead = (end / huge_page_bytes + 1) * huge_page_bytes;
  if (start / huge_page_bytes != end / huge_page_bytes && ahead + huge_page_bytes <= room_) {
    populate_pages(data + ahead, huge_page_bytes);
  }
}

placed_memory growing_array::finish() noexcept {
  memory_.shrink_to(bytes_);
  return std::move(memory_);
}

}  // namespace numastream::detail
