#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "numastream/detail/collectors/groups/group_table.hpp"

namespace numastream::detail {

template <class K, class State>
concept cacheable =
    integer_key<K> && std::is_trivially_copyable_v<State> && std::copyable<State> && sizeof(State) <= 112;

struct no_group_cache {
  static void write_back(auto& /*entries*/) noexcept {}
};

/// Holds the states of a `group_table` while they are updated. An entry's slot follows from its key with no load, so
/// updates overlap, which is three times as fast as probing. A key whose two slots are taken stays in the table.
template <class K, class State>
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
