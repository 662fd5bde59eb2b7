#include "numastream/detail/pipeline/to_array.hpp"

#include "machine/pages.hpp"

namespace numastream::detail {

void prepare_pages(void* data, std::size_t bytes, const run& owner) {
  if (bytes < 2 * huge_page_bytes) return;
  advise_huge_pages(data, bytes);
  auto* const start = static_cast<std::byte*>(data);
  const std::size_t head = huge_page_bytes - (reinterpret_cast<std::uintptr_t>(data) % huge_page_bytes);
  owner.for_each_task((bytes - head) / huge_page_bytes, [&](std::size_t page) {
    populate_pages(start + head + (page * huge_page_bytes), huge_page_bytes);
  });
}

}  // namespace numastream::detail
