#include "numastream/detail/keys/hash_table.hpp"

namespace numastream::detail {

std::size_t table_capacity(std::size_t slots, std::size_t slot_bytes, density wanted) noexcept {
  constexpr std::size_t cache_bytes = std::size_t{1} << 20U;
  const std::size_t size = slots * slot_bytes;
  // Beyond the cache, a miss costs more than a second probe.
  if (slots <= 16 || size > cache_bytes) return slots / 2;
  if (size > cache_bytes / 2) return slots / 3;
  return slots / (wanted == density::sparse ? 12 : 4);
}

std::size_t tolerated_probes(std::size_t size, std::size_t slots, density wanted) noexcept {
  const std::size_t random_hashes = size * size / slots / 2;
  // Among a few keys, each collision makes a large share of the lookups slow.
  if (wanted == density::sparse && slots > 16 && size < 32) return 0;
  return (6 * random_hashes) + (wanted == density::sparse ? 16 : 1024);
}

}  // namespace numastream::detail
