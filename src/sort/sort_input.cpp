#include "numastream/detail/sort/sort_input.hpp"

#include <algorithm>
#include <vector>

#include "numastream/detail/memory/page_writer.hpp"

namespace numastream::detail {

void sort_input::add_in_place(const block& at, const void* records) {
  const std::size_t per_page = std::max<std::size_t>(page_builder::page_bytes(share(), owner()) / type().size, 1);
  for (std::size_t done = 0; done < at.hi - at.lo; done += per_page) {
    auto made = std::make_unique<page>();
    made->order.origin = at.index;
    made->size = std::min(per_page, at.hi - at.lo - done);
    made->length = made->size * type().size;
    void* const first = const_cast<std::byte*>(static_cast<const std::byte*>(records)) + (done * type().size);
    made->items = live_items(type(), {.data = first, .size = made->size});
    add(std::move(made), at.seat);
  }
}

bool sort_input::try_to_sort(function_ref<void(const sort_source&)> sort) {
  if (!is_live()) return false;
  std::size_t charged = 0;
  for (const page_ptr& each : gathered_) charged += each->memory ? each->length : 0;
  const std::size_t whole = cost();
  memory_charge working(&share());
  if (!working.try_to_add(whole - charged)) {
    if (type().is_writable() && page_count() > 1) return false;
    // What other stages hold is no reason to fail.
    if (!type().is_writable() && whole > share().budget()) throw_cannot_spill(type().name, "sorted", share().budget());
    working.set(whole - charged);
  }
  page_reader unused;
  std::vector<item_span> spans(page_count());
  for (std::size_t index = 0; index < spans.size(); ++index) spans[index] = read(index, unused);
  const auto release_early = [&] {
    release_all();
    working.set(whole);  // The sort may need as much again, so the pools must not keep it.
  };
  sort({spans, size(), release_early});
  return true;
}

std::size_t sort_input::mean_item_length() const noexcept {
  std::size_t total = 0;
  for (const page_ptr& each : gathered_) total += each->length / each->size;
  return std::max(total / std::max<std::size_t>(page_count(), 1), type().size);
}

bool sort_input::is_live() const noexcept { return std::ranges::all_of(gathered_, &page::is_live); }

std::vector<std::size_t> sort_input::page_positions(rank_link* ranks) const {
  std::vector<std::size_t> positions(page_count());
  for (std::size_t index = 0; index < page_count(); ++index) positions[index] = start_of(index);
  if (ranks == nullptr) return positions;

  struct adjacent_blocks {
    std::size_t origin;
    std::size_t items;
  };
  std::vector<adjacent_blocks> own;
  for (const page_ptr& each : gathered_) {
    if (own.empty() || own.back().origin != each->order.origin) own.push_back({each->order.origin, 0});
    own.back().items += each->size;
  }
  const delivery all = ranks->all_gather({chunk_of(own)});
  std::vector<adjacent_blocks> others;
  for (std::size_t rank = 0; rank < ranks->size(); ++rank) {
    if (rank == ranks->rank()) continue;
    for (chunk in = all.chunks[rank]; !in.empty();) others.push_back(take<adjacent_blocks>(in));
  }
  std::ranges::sort(others, {}, &adjacent_blocks::origin);
  std::size_t earlier = 0;
  auto next = others.begin();
  for (std::size_t index = 0; index < page_count(); ++index) {
    for (; next != others.end() && next->origin < gathered_[index]->order.origin; ++next) earlier += next->items;
    positions[index] += earlier;
  }
  return positions;
}

}  // namespace numastream::detail
