#pragma once

#include <tsl/robin_map.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "numastream/support/inline.hpp"

namespace numastream::detail {

void* allocate_table(std::size_t bytes, std::size_t alignment);
void free_table(void* table, std::size_t bytes, std::size_t alignment) noexcept;

/// Puts large tables on huge pages, since their accesses are scattered.
template <class T>
struct table_allocator {
  using value_type = T;

  table_allocator() = default;
  template <class U>
  table_allocator(const table_allocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_table(count * sizeof(T), alignof(T))); }
  void deallocate(T* items, std::size_t count) noexcept { free_table(items, count * sizeof(T), alignof(T)); }
  friend bool operator==(table_allocator, table_allocator) noexcept { return true; }
};

/// Finds keys in a vector that the caller keeps, in order of arrival.
///
/// The flat table holds only hashes and positions, so it is compiled once for all key types. Keys with the same hash
/// are chained outside it, which keeps a poor `std::hash` from making it grow without bound.
class key_index {
 public:
  static constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

  key_index();
  key_index(const key_index& other);
  key_index(key_index&& other) noexcept;
  key_index& operator=(const key_index& other);
  key_index& operator=(key_index&& other) noexcept;
  ~key_index();

  /// The position for which `matches(position)` holds, or `absent`.
  template <class Matches>
  [[nodiscard]] NUMASTREAM_INLINE std::uint32_t find(std::uint64_t hash, const Matches& matches) const {
    const auto head = heads_.find(static_cast<std::uint32_t>(hash));
    std::uint32_t position = head == heads_.end() ? absent : head->second;
    while (position != absent && !matches(position)) position = next_[position];
    return position;
  }

  /// Starts loading the place where `find` will look.
  NUMASTREAM_INLINE void prefetch(std::uint64_t hash) const noexcept {
    // The table has no such call, but its end lies one step past the last of its evenly spaced buckets.
    const std::size_t buckets = heads_.bucket_count();
    const std::size_t from_end = buckets - (hash & (buckets - 1));
    __builtin_prefetch(reinterpret_cast<const void*>(std::bit_cast<std::uintptr_t>(heads_.end()) - (from_end * 12)));
  }

  void reserve(std::size_t keys);
  /// Gives the next position to a key that `find` did not find.
  void add(std::uint64_t hash);
  /// Keeps the capacity.
  void clear() noexcept;

 private:
  struct as_is {
    std::size_t operator()(std::uint32_t hash) const noexcept { return hash; }
  };

  tsl::robin_map<std::uint32_t, std::uint32_t, as_is, std::equal_to<>,
                 table_allocator<std::pair<std::uint32_t, std::uint32_t>>>
      heads_;
  std::vector<std::uint32_t> next_;
};

/// Which of `parts` tables a hash belongs to. It uses the bits that `key_index` does not.
constexpr std::size_t partition_of(std::uint64_t hash, std::size_t parts) noexcept {
  return ((hash >> 32U) * parts) >> 32U;
}

/// Sorts the positions of `hashes` by partition, stably. Those of partition `p` are `order[starts[p] .. starts[p +
/// 1])`.
void order_by_partition(const std::vector<std::uint64_t>& hashes, std::size_t parts, std::vector<std::uint32_t>& order,
                        std::vector<std::size_t>& starts);

}  // namespace numastream::detail
