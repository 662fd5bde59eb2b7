#include "numastream/detail/memory/page_writer.hpp"

#include <bit>

#include "numastream/detail/memory/room_watch.hpp"

namespace numastream::detail {
namespace {

// These are never sorted or written, and only need to be small enough for their growth to be watched.
constexpr std::size_t result_page_bytes = std::size_t{1} << 20U;

}  // namespace

std::size_t page_builder::page_bytes(const memory_share& share, const run& owner) {
  constexpr std::size_t within_cache = std::size_t{256} << 10U;
  return std::bit_floor(std::max<std::size_t>(share.at_most(within_cache, 64 * owner.seats()), 4096));
}

page_builder::page_builder(page_store& store, std::size_t seat, std::size_t kind, bool has_text)
    : page_bytes_(store.charged_share() == nullptr ? result_page_bytes : page_bytes(store.share(), store.owner())),
      store_(store),
      seat_(seat),
      kind_(kind),
      type_(*store.kinds()[kind]),
      has_text_(has_text),
      buffers_(has_text || store.partitions() > 1),
      arena_(store),
      buffer_charge_(store.charged_share()) {}

page_builder::~page_builder() { type_.destroy(start_, static_cast<std::size_t>(next_ - start_) / type_.size); }

void page_builder::make_room(std::size_t count, std::size_t text_size) {
  close();
  // A few lines of text should not take a large buffer from the pool, whose lock other workers share.
  const bool starts_small = has_text_ && store_.partitions() == 1 && buffer_.size() == 0;
  const std::size_t bytes = starts_small ? 4096 : page_bytes_;
  // Were pages a power of two apart, the pieces of one partition would compete for one bank of memory and of each
  // cache.
  const std::size_t capacity = std::max(count, bytes / 64 * (buffers_ ? 61 : 64) / type_.size);
  std::span<std::byte> room;
  if (buffers_) {
    text_room_ = has_text_ ? (std::max(bytes, text_size) + 63) / 64 * 64 : 0;
    const std::size_t needed = text_room_ + (capacity * type_.size) + (type_.alignment > 64 ? type_.alignment : 0);
    if (buffer_.size() < needed) buffer_ = store_.owner().allocate_slab(needed);
    buffer_charge_.set(buffer_.size() + (capacity * sizeof(std::uint16_t)));
    text_buffer_ = reinterpret_cast<char*>(buffer_.data());
    void* start = buffer_.data() + text_room_;
    std::size_t size = needed - text_room_;
    std::align(type_.alignment, capacity * type_.size, start, size);
    room = {static_cast<std::byte*>(start), size};
  } else {
    room = arena_.room(count * type_.size, type_.alignment);
  }
  start_ = next_ = room.data();
  end_ = start_ + (std::min(capacity, room.size() / type_.size) * type_.size);
}

void page_builder::close() {
  try {
    if (next_ != start_) build_page(static_cast<std::size_t>(next_ - start_) / type_.size);
  } catch (...) {
    store_.note_failure();
    throw;
  }
}

void page_builder::build_page(std::size_t count) {
  const std::size_t size = (count * type_.size) + text_bytes_;
  auto made = std::make_unique<page>();
  made->order.origin = origin();
  made->size = count;
  made->length = size + owned_bytes_;
  if (buffers_) arena_.room(size, type_.alignment);
  made->memory = arena_.take(size);
  made->items = live_items(type_, {kind_, made->memory.get(), buffers_ ? 0 : count});
  if (buffers_) {
    if (partitions_.size() < count) partitions_.resize(count);
    cursors_.assign(store_.partitions(), 0);
    scatter(*made);
    type_.destroy(start_, count);
  }
  made->charge =
      memory_charge(store_.charged_share(), owned_bytes_ + sizeof(page) + (made->starts.size() * sizeof(std::size_t)));
  const std::size_t unbudgeted = store_.charged_share() == nullptr ? made->length : 0;
  start_ = next_ = end_ = nullptr;
  owned_bytes_ = text_bytes_ = 0;
  store_.add(std::move(made), seat_);
  note_kept(unbudgeted);
}

}  // namespace numastream::detail
