#include "numastream/detail/exchange/exchange.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {
namespace {

// A read from a page costs about as much as this many bytes of it: in memory, and on disk.
constexpr std::size_t least_read_in_memory = 256;
constexpr std::size_t least_read_on_disk = 16384;

std::size_t merged_bytes_for(const memory_share& share, const run& owner) {
  return share.at_most(std::size_t{16} << 20U, 16 * owner.seats());
}

// Inlined, because GCC drops a call to a function that only prefetches.
NUMASTREAM_INLINE inline void prefetch(const page& next, std::size_t partition) {
  if (next.file) return;
  const auto [lo, hi] = next.bounds_of(partition);
  const auto address = [&](std::size_t place) {
    return next.is_live() ? static_cast<const std::byte*>(next.items.between(place, place).data)
                          : next.memory.get() + place;
  };
  const std::byte* const start = address(lo);
  const std::ptrdiff_t length = std::min<std::ptrdiff_t>(address(hi) - start, 768);
  for (std::ptrdiff_t offset = 0; offset < length; offset += 64) __builtin_prefetch(start + offset);
}

}  // namespace

std::size_t exchange::partitions_for(std::size_t items, std::size_t entry_bytes, const memory_share& share,
                                     const run& owner) {
  // A partition's table then stays in a second-level cache.
  const std::size_t items_per_partition = entry_bytes <= 8 ? 32768 : 16384;
  std::size_t workers = owner.seats();
  if (owner.ranks() != nullptr) workers = owner.ranks()->count(workers).total;
  std::size_t wanted = items == endless ? 256 : items / items_per_partition;
  wanted = std::max(wanted, std::min(4 * workers, items / 2048));
  if (wanted > 1) {
    wanted = std::min(wanted, most_partitions(share, owner));
    wanted = std::max(wanted, std::min(2 * workers, items / 2048));
  }
  wanted = std::bit_ceil(std::min(wanted, partition_limit));
  return owner.ranks() != nullptr ? std::ranges::min(owner.ranks()->all_gather(wanted)) : wanted;
}

std::size_t exchange::most_partitions(const memory_share& share, const run& owner) {
  return std::min(page_builder::page_bytes(share, owner) / least_read_in_memory,
                  std::max(merged_bytes_for(share, owner) / least_read_on_disk, std::size_t{16}));
}

exchange::exchange(const description& what, std::size_t partitions, memory_share& share, const run& owner)
    : page_store(what, partitions, share, owner) {
  // Each worker holds that much, and as much again to write it, however little the other stages have left.
  if (partitions > 1) merged_bytes_ = std::min(merged_bytes_for(share, owner), share.limit() / 8 / owner.seats());
}

void exchange::deliver(destination where) {
  gather(where);
  // The other half is for the tables that read the partitions, and for what they write.
  leave_room();
}

interval exchange::partitions_of(std::size_t rank) const noexcept {
  const std::size_t ranks = owner().ranks() != nullptr ? owner().ranks()->size() : 1;
  return {partitions() * rank / ranks, partitions() * (rank + 1) / ranks};
}

interval exchange::own_partitions() const noexcept {
  return partitions_of(owner().ranks() != nullptr ? owner().ranks()->rank() : 0);
}

void exchange::for_each_partition(function_ref<void(std::size_t, std::size_t)> task, std::size_t results) const {
  const std::vector<stripe> stripes = deal_stripes(results, ordered_block_for(results), owner().layout());
  const interval own = own_partitions();
  // Neighbours share cache lines, in the pages and in their tables of starts.
  const std::size_t together = std::clamp<std::size_t>(partitions() / (8 * owner().seats()), 1, 8);
  const auto home_of = [&](std::size_t index) {
    const std::size_t number = (index * together) + (together / 2) - own.lo;
    if (results < partitions() || number >= own.size()) return home{};
    return home{.node = node_at(stripes, results / own.size() * number)};
  };
  owner().for_each_task_near((partitions() + together - 1) / together, home_of,
                             [&](std::size_t index, std::size_t seat) {
                               for (std::size_t partition = index * together;
                                    partition < std::min((index + 1) * together, partitions()); ++partition) {
                                 const auto has_items = [&](const page_ptr& each) {
                                   const auto [lo, hi] = each->bounds_of(partition);
                                   return lo < hi;
                                 };
                                 owner().stop()();
                                 if (std::ranges::any_of(gathered_, has_items)) task(partition, seat);
                               }
                             });
}

void exchange::read(std::size_t partition, page_reader& reader, function_ref<void(item_span)> visit) const {
  const bool is_measured = static_cast<bool>(owner().traffic());
  for (std::size_t index = 0; index < gathered_.size(); ++index) {
    // The processor sees a piece coming only once it has read some of it.
    if (index + 1 < gathered_.size()) prefetch(*gathered_[index + 1], partition);
    if (gathered_[index]->file) owner().stop()();
    if (is_measured) note_read(*gathered_[index], partition);
    reader.read(*gathered_[index], partition, kinds(), visit);
  }
}

std::unique_ptr<exchange> renew(std::unique_ptr<exchange>& items) {
  return std::exchange(items,
                       std::make_unique<exchange>(items->what(), items->partitions(), items->share(), items->owner()));
}

}  // namespace numastream::detail
