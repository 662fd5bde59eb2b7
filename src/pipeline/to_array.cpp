#include "numastream/detail/pipeline/to_array.hpp"

#include "machine/pages.hpp"

namespace numastream::detail {

void prepare_pages(void* data, std::size_t count, std::size_t element_size, run::locator home_of, const run& owner) {
  const std::size_t bytes = count * element_size;
  if (bytes < 2 * huge_page_bytes) return;
  const bool has_short_stripes =
      owner.chooses_stripes(std::nullopt) && stripe_length(count, owner.layout()) * element_size < huge_page_bytes;
  const std::size_t page = has_short_stripes ? page_bytes() : huge_page_bytes;
  if (!has_short_stripes) advise_huge_pages(data, bytes);
  const auto start = reinterpret_cast<std::uintptr_t>(data);
  const auto page_from = [&](std::size_t position) {
    return std::min(((start + (position * element_size) + page - 1) / page * page) - start, bytes);
  };
  const run internal = owner.internal();
  const std::size_t grain = has_short_stripes ? ordered_block_for(count) / 4 : 0;
  internal.execute(block_plan({.size = count}, block_order::any, grain), home_of, [&](const block& at) {
    const std::size_t first = page_from(at.lo);
    if (first < page_from(at.hi)) populate_pages(static_cast<std::byte*>(data) + first, page_from(at.hi) - first);
    return true;
  });
}

}  // namespace numastream::detail
