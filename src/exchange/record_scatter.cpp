#include "numastream/detail/exchange/record_scatter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace numastream::detail {
namespace {

std::size_t least_expected(const page_store& store) { return std::max<std::size_t>(32 * store.partitions(), 1024); }

std::size_t most_capacity_for(const page_store& store, std::size_t record_size) {
  // Cells of a few KiB fill evenly, and are read at the speed of memory.
  const std::size_t wanted = std::max(store.partitions() * 4096, std::size_t{128} << 10U);
  const std::size_t allowed = std::bit_floor(store.share().at_most(2 * wanted, 32 * store.owner().seats()));
  const std::size_t size = std::min(wanted + (wanted / 4), allowed);
  return std::max(size / record_size, 8 * store.partitions());
}

}  // namespace

scatter_cells::scatter_cells(page_store& store, std::size_t seat, std::size_t kind)
    : cursors_(store.partitions()),
      store_(store),
      seat_(seat),
      kind_(kind),
      type_(*store.kinds()[kind]),
      most_capacity_(most_capacity_for(store, type_.size)),
      expected_(least_expected(store)),
      cell_arena_(store),
      packed_arena_(store) {}

void scatter_cells::make_room() {
  const std::size_t partitions = cursors_.size();
  if (cells_ != nullptr) expected_ = std::min(4 * expected_, most_capacity_);
  // By chance, some cells get a few standard deviations more than their share.
  const auto deviation = static_cast<std::size_t>(std::sqrt(static_cast<double>(expected_ * partitions)));
  const std::size_t capacity = std::min(expected_ + (expected_ / 32) + (5 * deviation), most_capacity_);
  // Cells a power of two apart would compete for the same few lines of the cache.
  const std::size_t shared_out = capacity - (capacity / 64);
  const auto filled = [&](std::size_t partition) {
    if (cells_ == nullptr) return std::size_t{1};
    return (static_cast<std::size_t>(cursors_[partition].next - cells_) / type_.size) - starts_[partition];
  };
  std::size_t total = 0;
  for (std::size_t partition = 0; partition < partitions; ++partition) total += filled(partition);
  // Half is shared evenly, since the last page's counts are partly chance.
  std::vector<std::size_t> starts{0};
  starts.reserve(partitions + 1);
  for (std::size_t partition = 0; partition < partitions; ++partition) {
    starts.push_back(starts.back() + (shared_out / 2 / partitions) + (shared_out / 2 * filled(partition) / total));
  }
  end_page();
  capacity_ = capacity;
  cells_ = cell_arena_.room(capacity_ * type_.size, type_.alignment).data();
  starts_ = std::move(starts);
  for (std::size_t partition = 0; partition < partitions; ++partition) {
    cursors_[partition] = {cells_ + (starts_[partition] * type_.size), cells_ + (starts_[partition + 1] * type_.size)};
  }
}

void scatter_cells::close() {
  end_page();
  if (since_close_ > 0)
    expected_ = std::min(std::max(std::exchange(since_close_, 0), least_expected(store_)), most_capacity_);
}

void scatter_cells::end_page() {
  try {
    if (cells_ != nullptr) build_page();
  } catch (...) {
    store_.note_failure();
    throw;
  }
}

void scatter_cells::build_page() {
  auto made = std::make_unique<page>();
  made->order.origin = origin();
  made->filled.resize(cursors_.size());
  for (std::size_t partition = 0; partition < cursors_.size(); ++partition) {
    const auto end = static_cast<std::size_t>(cursors_[partition].next - cells_) / type_.size;
    made->size += made->filled[partition] = static_cast<std::uint32_t>(end - starts_[partition]);
  }
  since_close_ += made->size;
  made->length = made->size * type_.size;
  made->starts = starts_;
  if (3 * made->size >= 2 * capacity_) {
    made->memory = cell_arena_.take(capacity_ * type_.size);
  } else {
    std::byte* const packed = packed_arena_.room(made->length, type_.alignment).data();
    made->memory = packed_arena_.take(made->length);
    made->starts.front() = 0;
    for (std::size_t partition = 0; partition < cursors_.size(); ++partition) {
      const std::size_t count = made->filled[partition];
      made->starts[partition + 1] = made->starts[partition] + count;
      if (count == 0) continue;
      std::memcpy(packed + (made->starts[partition] * type_.size), cells_ + (starts_[partition] * type_.size),
                  count * type_.size);
    }
    made->filled = std::vector<std::uint32_t>();
  }
  made->items = live_items(type_, {kind_, made->memory.get(), made->size});
  made->charge = memory_charge(&store_.share(), sizeof(page) + (cursors_.size() * 12));
  cells_ = nullptr;
  std::ranges::fill(cursors_, cursor());
  store_.add(std::move(made), seat_);
}

}  // namespace numastream::detail
