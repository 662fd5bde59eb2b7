#pragma once

#include <tsl/robin_map.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "numastream/detail/base/inline.hpp"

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

/// The size of a robin-map bucket for two 32-bit words. Only speed and estimates of memory depend on it.
inline constexpr std::size_t bucket_bytes = 12;

/// A robin-map table has no such call, but its end lies one step past the last of its evenly spaced buckets.
NUMASTREAM_INLINE inline void prefetch_bucket(const auto& table, std::uint64_t hash) noexcept {
  const std::size_t from_end = table.bucket_count() - (hash & (table.bucket_count() - 1));
  const auto end = std::bit_cast<std::uintptr_t>(table.end());
  __builtin_prefetch(reinterpret_cast<const void*>(end - (from_end * bucket_bytes)));
}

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
  NUMASTREAM_INLINE void prefetch(std::uint64_t hash) const noexcept { prefetch_bucket(heads_, hash); }
  [[nodiscard]] std::size_t size_in_bytes() const noexcept {
    return (heads_.bucket_count() * bucket_bytes) + (next_.capacity() * sizeof(std::uint32_t));
  }

  void reserve(std::size_t keys);
  /// Grows a small table early, for one that is much used: each probe past the first is a mispredicted branch.
  void keep_sparse();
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

}  // namespace numastream::detail
