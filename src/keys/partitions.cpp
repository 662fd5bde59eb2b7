#include "numastream/detail/keys/partitions.hpp"

#include <numeric>

namespace numastream::detail {

void partition_sort::find_starts(std::size_t parts) {
  starts_.assign(parts + 1, 0);
  std::uint32_t* const counts = starts_.data() + 1;
  for (const std::uint8_t part : parts_) ++counts[part];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

}  // namespace numastream::detail
