#include "numastream/detail/pipeline/staging.hpp"
#include "machine/pages.hpp"

namespace numastream::detail {

void move_pages_to(void* array, const page_list& pages, function_ref<void(std::size_t)> move_page) {
  const codec& type = *pages.kinds().front();
  const auto place_of = [&](std::size_t index) {
    return static_cast<std::byte*>(array) + (pages.start_of(index) * type.size);
  };
  // Workers that meet on a new huge page would each clear one, so a task covers two where there are enough.
  const std::size_t task_bytes = std::min(2 * huge_page_bytes, pages.size() * type.size / (4 * pages.owner().seats()));
  std::vector<std::size_t> firsts{0};
  for (std::size_t index = 1; index <= pages.page_count(); ++index) {
    const auto length = static_cast<std::size_t>(place_of(index) - place_of(firsts.back()));
    if (length >= task_bytes || index == pages.page_count()) firsts.push_back(index);
  }
  std::vector<std::uint8_t> is_moved(pages.page_count());
  try {
    pages.owner().execute(
        block_plan({.size = firsts.size() - 1}, block_order::any, 1),
        [&](std::size_t task) { return home{.address = place_of(firsts[task])}; },
        [&](const block& at) {
          for (std::size_t index = firsts[at.lo]; index < firsts[at.hi]; is_moved[index++] = 1) move_page(index);
          return true;
        });
  } catch (...) {
    for (std::size_t index = 0; index < is_moved.size(); ++index) {
      if (is_moved[index] != 0) type.destroy(place_of(index), pages.start_of(index + 1) - pages.start_of(index));
    }
    throw;
  }
}

}  // namespace numastream::detail
