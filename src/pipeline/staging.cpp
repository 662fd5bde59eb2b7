#include "numastream/detail/pipeline/staging.hpp"
#include "machine/pages.hpp"

namespace numastream::detail {

std::vector<stripe> stripes_of(const page_list& pages) {
  const run& owner = pages.owner();
  const std::size_t block = ordered_block_for(pages.size());
  if (pages.size() / owner.layout().workers().size() <= block) return {};
  return owner.find_stripes(
      pages.page_count(), [&](std::size_t index) { return pages.start_of(index + 1); },
      [&](std::size_t index) { return pages.home_of(index); }, block);
}

void move_pages_to(void* array, const page_list& pages, function_ref<void(std::size_t)> move_page) {
  const codec& type = *pages.kinds().front();
  const auto place_of = [&](std::size_t index) {
    return static_cast<std::byte*>(array) + (pages.start_of(index) * type.size);
  };
  // Workers that meet on a new huge page would each clear one, so a task covers two where there are enough.
  const std::size_t task_bytes = std::min(2 * huge_page_bytes, pages.size() * type.size / (4 * pages.owner().seats()));
  const bool has_nodes = pages.owner().layout().teams().size() > 1;
  const auto node_of = [&](std::size_t index) {
    return has_nodes ? spread_node_of(place_of(index) + ((place_of(index + 1) - place_of(index)) / 2)) : no_node;
  };
  std::vector<std::size_t> firsts;
  std::vector<int> nodes;
  for (std::size_t index = 0; index < pages.page_count(); ++index) {
    const int node = node_of(index);
    if (index == 0 || node != nodes.back() ||
        static_cast<std::size_t>(place_of(index) - place_of(firsts.back())) >= task_bytes) {
      firsts.push_back(index);
      nodes.push_back(node);
    }
  }
  firsts.push_back(pages.page_count());
  std::vector<std::uint8_t> is_moved(pages.page_count());
  try {
    pages.owner().for_each_task_near(
        nodes.size(), [&](std::size_t task) { return home{.node = nodes[task]}; },
        [&](std::size_t task, std::size_t /*seat*/) {
          for (std::size_t index = firsts[task]; index < firsts[task + 1]; is_moved[index++] = 1) move_page(index);
          const std::byte* const start = place_of(firsts[task]);
          pages.owner().traffic().note(access::write, start,
                                       static_cast<std::size_t>(place_of(firsts[task + 1]) - start));
        });
  } catch (...) {
    for (std::size_t index = 0; index < is_moved.size(); ++index) {
      if (is_moved[index] != 0) type.destroy(place_of(index), pages.start_of(index + 1) - pages.start_of(index));
    }
    throw;
  }
}

}  // namespace numastream::detail
