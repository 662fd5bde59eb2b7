#include "numastream/detail/keys/hash_table.hpp"

namespace numastream::detail {

std::size_t table_capacity(std::size_t slots, std::size_t slot_bytes, density wanted) noexcept {
  constexpr std::size_t cache_bytes = std::size_t{1} << 20U;
  const std::size_t size = slots * slot_bytes;
  // Beyond the cache, a miss costs more than a second probe.
  if (slots <= 16 || size > cache_bytes) return slots / 2;
  return slots / (wanted == density::sparse && size <= cache_bytes / 2 ? 12 : 3);
}

}  // namespace numastream::detail
