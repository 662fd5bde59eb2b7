#include "numastream/detail/memory/page_list.hpp"

#include <algorithm>

namespace numastream::detail {

void page_list::seal(destination where) {
  gather(where);
  starts_.reserve(gathered_.size() + 1);
  for (const page_ptr& each : std::span(gathered_).subspan(starts_.size() - 1)) starts_.push_back(size() + each->size);
}

std::size_t page_list::page_at(std::size_t position) const noexcept {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
}

std::size_t page_list::first_page_from(std::size_t origin) const noexcept {
  const auto origin_of = [](const page_ptr& each) { return each->order.origin; };
  return static_cast<std::size_t>(std::ranges::lower_bound(gathered_, origin, {}, origin_of) - gathered_.begin());
}

home page_list::home_of(std::size_t index) const noexcept {
  // On a simulated machine there is no kernel to ask.
  return owner().layout().machine().simulated() ? home{.node = gathered_[index]->node}
                                                : home{.address = address_of(index)};
}

home page_list::home_from(std::size_t origin) const noexcept {
  const std::size_t index = first_page_from(origin);
  return index < page_count() ? home_of(index) : home{};
}

item_span page_list::read(std::size_t index, page_reader& reader) const {
  item_span items;  // A list merges no pages, so each is one frame.
  reader.read(*gathered_[index], 0, kinds(), [&](item_span frame) { items = frame; });
  return items;
}

}  // namespace numastream::detail
