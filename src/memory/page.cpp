#include "numastream/detail/memory/page.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace numastream::detail {
namespace {

// Frames start on its alignment, so that most raw items can be read where they lie.
struct alignas(16) frame_header {
  std::uint32_t kind;
  std::uint32_t count;
  std::uint64_t length;
};

std::size_t padded(std::size_t length) { return (length + 15) / 16 * 16; }

void append_bytes(bytes& out, const page& from, std::size_t lo, std::size_t hi) {
  if (!from.file) return out.append(from.memory.get() + lo, hi - lo);
  out.resize(out.size() + (hi - lo));
  from.file->read(from.offset + lo, {out.end() - (hi - lo), out.end()});
}

}  // namespace

void append_frame(bytes& out, item_span items, const codec& type) {
  const std::size_t start = out.size();
  out.resize(start + sizeof(frame_header));
  type.is_raw ? out.append(items.data, items.size * type.size) : type.write(out, items.data, items.size);
  const frame_header header{static_cast<std::uint32_t>(items.kind), static_cast<std::uint32_t>(items.size),
                            out.size() - start - sizeof(frame_header)};
  std::memcpy(out.data() + start, &header, sizeof header);
  constexpr std::array<std::byte, 16> zeros{};
  out.append(zeros.data(), padded(header.length) - header.length);
}

page::~page() {
  items = live_items();
  memory_share::note_freed_heap(charge.size());
}

page_ptr serialise_pages(std::span<const page_ptr> pages, item_kinds kinds, std::size_t first, std::size_t last,
                         bytes& out) {
  auto made = std::make_unique<page>();
  made->order = pages.front()->order;
  made->first_partition = first;
  std::size_t expected = 0;
  for (const page_ptr& each : pages) {
    made->size += each->size;
    expected += each->length;
  }
  require_room(expected, "writing out a stream's elements");
  const std::size_t start = out.size();
  // Doubling would leave a trail of holes in the heap.
  const std::size_t partitions = std::max<std::size_t>(pages.front()->starts.size(), 2) - 1;
  out.resize(start + (expected / std::max(partitions, last - first) * (last - first) / 16 * 17));
  out.resize(start);
  for (std::size_t partition = first; partition < last; ++partition) {
    made->starts.push_back(out.size() - start);
    for (const page_ptr& each : pages) {
      const auto [lo, hi] = each->bounds_of(partition);
      if (lo == hi) continue;
      if (each->is_live()) {
        append_frame(out, each->items.between(lo, hi), *kinds[each->items.all().kind]);
      } else {
        append_bytes(out, *each, lo, hi);
      }
    }
  }
  made->starts.push_back(made->length = out.size() - start);
  made->starts.shrink_to_fit();
  return made;
}

void page_reader::read(const page& from, std::size_t partition, item_kinds kinds, function_ref<void(item_span)> visit) {
  const auto [lo, hi] = from.bounds_of(partition);
  if (lo == hi) return;
  if (from.is_live()) return visit(from.items.between(lo, hi));
  std::span<const std::byte> frames;
  if (from.file) {
    require_room(2 * (hi - lo), "reading back a stream's elements");
    from_file_.clear();
    append_bytes(from_file_, from, lo, hi);
    frames = from_file_;
  } else {
    frames = {from.memory.get() + lo, hi - lo};
  }
  while (!frames.empty()) visit(decode(frames, kinds));
}

item_span page_reader::decode(std::span<const std::byte>& frames, item_kinds kinds) {
  const auto header = take<frame_header>(frames);
  std::span<const std::byte> in = std::exchange(frames, frames.subspan(padded(header.length))).first(header.length);
  const codec& type = *kinds[header.kind];
  items_ = live_items();
  if (type.is_raw && reinterpret_cast<std::uintptr_t>(in.data()) % type.alignment == 0) {
    return {header.kind, const_cast<std::byte*>(in.data()), header.count};
  }
  decoded_.resize((header.count * type.size) + type.alignment);
  void* first = decoded_.data();
  std::size_t room = decoded_.size();
  std::align(type.alignment, header.count * type.size, first, room);
  if (type.is_raw) return {header.kind, std::memcpy(first, in.data(), in.size()), header.count};
  items_ = live_items(type, {header.kind, first, 0});
  for (std::size_t i = 0; i < header.count; ++i, items_.extend(1)) type.read(in, items_.between(i, i).data);
  return items_.all();
}

void page_reader::release() noexcept {
  items_ = live_items();
  decoded_ = bytes();
  from_file_ = bytes();
}

}  // namespace numastream::detail
