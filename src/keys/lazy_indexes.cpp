#include "numastream/detail/keys/lazy_indexes.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <ranges>

#include "machine/fork_guard.hpp"
#include "numastream/detail/keys/hashing.hpp"

namespace numastream::detail {

lazy_indexes::~lazy_indexes() {
  const std::unique_ptr<partitions> all(partitions_.load());
  if (!all) return;
  for (const std::atomic<key_index*>& each : *all) delete each.load();
}

const key_index& lazy_indexes::index_for(std::uint64_t hash, std::size_t size, bool in_hash_order,
                                         function_ref<std::uint64_t(std::size_t)> hash_at) const {
  constexpr std::size_t keys_per_partition = 32768;
  const std::size_t count = in_hash_order ? std::bit_floor((size / keys_per_partition) | 1U) : 1;
  const std::size_t wanted = partition_of(hash, count);
  partitions& all = made_once(partitions_, [&] { return partitions(count); });
  return made_once(all[wanted], [&] {
    const auto start_of = [&](std::size_t index) {
      const auto positions = std::views::iota(std::size_t{0}, size);
      const auto is_before = [&](std::size_t position) { return partition_of(hash_at(position), count) < index; };
      return static_cast<std::size_t>(std::ranges::partition_point(positions, is_before) - positions.begin());
    };
    const std::size_t start = start_of(wanted);
    const std::size_t end = start_of(wanted + 1);
    key_index made(0);
    made.skip_bits(static_cast<unsigned>(std::countr_zero(count)));
    made.reserve(end - start);
    for (std::size_t position = start; position < end; ++position) made.add(index_hash(hash_at(position)), position);
    return made;
  });
}

}  // namespace numastream::detail
