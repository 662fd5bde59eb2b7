#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/keys/hashing.hpp"
#include "numastream/keys/key_index.hpp"

namespace numastream::detail {

/// Like a pair, but trivially copyable if its halves are, and no larger than the key if the value is empty.
template <class K, class V>
struct keyed {
  K key;
  [[no_unique_address]] V value;
};

/// Keys and their states, in order of arrival.
template <class K, class State>
struct group_table {
  using entry = keyed<K, State>;

  template <class Key>
  NUMASTREAM_INLINE entry* find(const Key& key, std::uint64_t hash) {
    const std::uint32_t found =
        index.find(hash, [&](std::size_t i) NUMASTREAM_INLINE { return detail::same_key(entries[i].key, key); });
    return found == key_index::absent ? nullptr : &entries[found];
  }

  entry& add(entry&& added, std::uint64_t hash) {
    index.add(hash);
    return entries.emplace_back(std::move(added));
  }

  std::vector<entry> entries;
  key_index index;
};

/// Holds the states of a `group_table` while they are updated. An entry's slot follows from its key with no load, so
/// updates overlap, which is three times as fast as probing. A key whose two slots are taken stays in the table.
template <integer_key K, class State>
class group_cache {
  using entry = keyed<K, State>;

 public:
  NUMASTREAM_INLINE State* find(K key) noexcept {
    if (shift_ == 0) return nullptr;
    const std::size_t slot = slot_of(key);
    if (slots_[slot].key == key) [[likely]] {
      return &slots_[slot].value;
    }
    return slots_[slot ^ 1U].key == key ? &slots_[slot ^ 1U].value : nullptr;
  }

  /// Where the state of an entry that is not cached is to be updated from now on.
  State& offer(entry& wanted) noexcept {
    if (shift_ == 0) return wanted.value;
    for (const std::size_t slot : {slot_of(wanted.key), slot_of(wanted.key) ^ 1U}) {
      if (is_vacant(slot)) return (slots_[slot] = wanted).value;
    }
    return wanted.value;
  }

  /// Makes room for the keys of `entries`, few of which may share a slot. There must be some.
  void fit(std::vector<entry>& entries) {
    const std::size_t size = std::min(std::bit_ceil(16 * entries.size()), most_slots);
    if (size <= slots_.size()) return;
    write_back(entries);
    entry vacant = entries.front();
    vacant.key = K();
    slots_.assign(size, vacant);
    slots_[0].key = slots_[1].key = static_cast<K>(1);
    shift_ = static_cast<unsigned>(std::countl_zero(size - 1));
    for (entry& each : entries) offer(each);
  }

  /// Brings `entries` up to date, and empties the cache.
  void write_back(std::vector<entry>& entries) noexcept {
    if (shift_ == 0) return;
    for (entry& each : entries) {
      if (const State* cached = find(each.key)) each = {each.key, *cached};
    }
    *this = {};
  }

 private:
  static constexpr std::size_t most_slots = std::bit_floor((std::size_t{1} << 20U) / sizeof(entry));

  [[nodiscard]] NUMASTREAM_INLINE std::size_t slot_of(K key) const noexcept { return slot_by_top_bits(key, shift_); }
  // It holds a key that belongs elsewhere.
  [[nodiscard]] bool is_vacant(std::size_t slot) const noexcept { return (slot_of(slots_[slot].key) ^ slot) > 1; }

  std::vector<entry> slots_;
  unsigned shift_ = 0;  // Zero while there are no slots.
};

}  // namespace numastream::detail
