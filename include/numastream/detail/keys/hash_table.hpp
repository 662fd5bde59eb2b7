#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/machine/large_vector.hpp"

namespace numastream::detail {

/// How many keys are hashed and prefetched together, so that their cache misses overlap.
inline constexpr std::size_t key_batch = 128;

template <class Item, class Action>
NUMASTREAM_INLINE inline void for_each_key_batch(std::span<Item> items, const Action& action) {
  for (std::size_t first = 0; first < items.size(); first += key_batch) {
    action(items.subspan(first, std::min(key_batch, items.size() - first)));
  }
}

/// Each probe past the first is a mispredicted branch, so a small table that is much used should be `sparse`. That
/// makes it slower to fill and to empty.
enum class density : std::uint8_t { usual, sparse };

/// How many of `slots` may be filled.
std::size_t table_capacity(std::size_t slots, std::size_t slot_bytes, density wanted) noexcept;

/// How many slots, all told, `size` hashes may lie past their homes before they count as clustered.
std::size_t tolerated_probes(std::size_t size, std::size_t slots, density wanted) noexcept;

/// The library's one hash table. It maps 64-bit hashes to small plain values, by linear probing from the hash's leading
/// bits. An integer's hash identifies it, so its value can be a group's whole state, and a lookup touches one cache
/// line. For other keys the value says where the key is, and several may have one hash.
///
///     | 0 - | h v | 0 - | h v | h v | 0 - | ... | spare |
///
/// A hash of 0 marks an empty slot, whose value is `blank`. The integer that has that hash lies in the spare slot.
///
/// Hashes cluster if they arrive in order, as another table's do. The table then *scrambles* them, by multiplying with
/// another odd number before it takes the leading bits.
template <class Value>
  requires std::is_trivially_copyable_v<Value> && std::copyable<Value>
class hash_table {
 public:
  struct slot {
    std::uint64_t hash;
    [[no_unique_address]] Value value;
  };

  /// A `multiplier` other than 1 is for hashes whose leading bits are not mixed.
  explicit hash_table(Value blank, std::uint64_t multiplier = 1) noexcept : multiplier_(multiplier), blank_(blank) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_in_bytes() const noexcept { return slots_.size() * sizeof(slot); }

  /// The value that has this hash and for which `matches(value)` holds, or null.
  template <class Matches>
  [[nodiscard]] NUMASTREAM_INLINE Value* find(std::uint64_t hash, const Matches& matches) const {
    auto* const slots = const_cast<slot*>(slots_.data());
    if (hash == 0 || size_ == 0) [[unlikely]]
      return has_spare_ && hash == 0 ? &slots[mask() + 1].value : nullptr;
    for (std::size_t index = home_of(hash);; index = (index + 1) & mask()) {
      if (slots[index].hash == hash && matches(slots[index].value)) [[likely]]
        return &slots[index].value;
      if (slots[index].hash == 0) return nullptr;
    }
  }

  /// A search that looks at two slots only, and whose state a loop can keep in registers. It lasts until a key is
  /// added.
  class quick_search {
   public:
    explicit quick_search(hash_table& table) {
      table.reserve(1);
      slots_ = table.slots_.data();
      multiplier_ = table.multiplier_;
      shift_ = table.shift_;
    }

    /// Null if it takes `find` to tell.
    [[nodiscard]] NUMASTREAM_INLINE Value* operator()(std::uint64_t hash) const noexcept {
      slot* const home = slots_ + ((hash * multiplier_) >> shift_);
      if (hash == 0) [[unlikely]]
        return nullptr;
      if (home->hash == hash) [[likely]]
        return &home->value;
      return home[1].hash == hash ? &home[1].value : nullptr;
    }

   private:
    slot* slots_;
    std::uint64_t multiplier_;
    unsigned shift_;
  };

  /// Adds a hash for which `find` found nothing.
  Value& add(std::uint64_t hash, const Value& value) {
    reserve(size_ + 1);
    if (slots_[home_of(hash)].hash != 0) [[unlikely]]
      scramble_if_clustered();
    ++size_;
    has_spare_ |= hash == 0;
    return (empty_slot_for(hash) = {hash, value}).value;
  }

  /// Finds or adds `hash_at(i)` for each `i` below `count`, and calls `update(i, value, is_new)`. A new value is blank.
  /// The hashes must identify their keys. No branch here depends on whether one is new.
  template <class HashAt, class Update>
  NUMASTREAM_INLINE void update_each(std::size_t count, const HashAt& hash_at, const Update& update) {
    reserve(size_ + count);
    if (is_beyond_cache()) {
      for (std::size_t i = 0; i < count; ++i) prefetch(hash_at(i));
    }
    slot* const slots = slots_.data();
    const std::size_t last = mask();
    const std::uint64_t multiplier = multiplier_;
    const unsigned shift = shift_;
    std::size_t size = size_;
    std::size_t probes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t hash = hash_at(i);
      std::size_t index = (hash * multiplier) >> shift;
      std::uint64_t held = slots[index].hash;
      // One test covers both "empty" and "equal".
      while (std::min(held, held ^ hash) != 0) [[unlikely]] {
        held = slots[index = (index + 1) & last].hash;
        ++probes;
      }
      if (hash == 0) [[unlikely]] {
        index = last + 1;
        held = std::exchange(has_spare_, true) ? 1 : 0;
      }
      slots[index].hash = hash;
      const bool is_new = held == 0;
      size += static_cast<std::size_t>(is_new);
      update(i, slots[index].value, is_new);
    }
    size_ = size;
    if (probes > 8 * key_batch) [[unlikely]]
      scramble();
  }

  [[nodiscard]] bool is_beyond_cache() const noexcept { return size_in_bytes() > std::size_t{1} << 20U; }
  /// Starts loading the slot where a search for this hash begins. The table must have room.
  NUMASTREAM_INLINE void prefetch(std::uint64_t hash) const noexcept { __builtin_prefetch(&slots_[home_of(hash)]); }
  /// The value there.
  [[nodiscard]] NUMASTREAM_INLINE const Value& guess(std::uint64_t hash) const noexcept {
    return slots_[home_of(hash)].value;
  }

  void reserve(std::size_t count) {
    if (count > capacity_) grow(count);
  }

  NUMASTREAM_INLINE void make_sparse() {
    if (density_ == density::sparse) return;
    density_ = density::sparse;
    if (!slots_.empty()) capacity_ = table_capacity(mask() + 1, sizeof(slot), density_);
    reserve(size_);
  }

  /// Says that the hashes to come agree in their first `bits`, as a partition's do. The table must be empty.
  void skip_bits(unsigned bits) noexcept {
    multiplier_ = std::uint64_t{1} << bits;
    scrambles_ = 0;
  }

  /// False if all hashes agree in the 40 bits that partitions may use.
  [[nodiscard]] bool can_be_split() const noexcept {
    std::uint64_t any = 0;
    std::uint64_t all = has_spare_ ? 0 : ~any;
    for (const slot& each : slots_) {
      any |= each.hash;
      all &= each.hash != 0 ? each.hash : all;
    }
    return size_ > 1 && (any ^ all) >> 24U != 0;
  }

  /// Empties the table through `take(slots)`, which gets the filled ones in one or two spans. It keeps memory that was
  /// well used.
  template <class Take>
  void drain(const Take& take) {
    if (size_ == 0) return;
    const std::span<slot> filled = compact();
    try {
      if (has_spare_) take(std::span<slot>(&slots_.back(), 1));
      take(filled);
    } catch (...) {
      clear_first(filled.size());
      throw;
    }
    clear_first(filled.size());
  }

  void clear() noexcept {
    if (size_ > 0) clear_first(slots_.size());
  }

  /// Puts what `drain` gives in the order of its hashes. Where those are equal, `breaks_tie(a, b)` says if `a` is
  /// first.
  template <class BreaksTie>
  void sort_drained(std::span<slot> slots, const BreaksTie& breaks_tie) const {
    const auto precedes = [&](const slot& a, const slot& b) NUMASTREAM_INLINE {
      return a.hash <= b.hash && (a.hash < b.hash || breaks_tie(a.value, b.value));
    };
    if (!std::has_single_bit(multiplier_)) {
      std::ranges::make_heap(slots, precedes);  // This is rare, and a heap is the least code for it.
      return static_cast<void>(std::ranges::sort_heap(slots, precedes));
    }
    // Only hashes that were moved from their homes are out of order.
    for (std::size_t i = 1; i < slots.size(); ++i) {
      for (std::size_t at = i; at > 0 && precedes(slots[at], slots[at - 1]); --at) std::swap(slots[at], slots[at - 1]);
    }
  }

 private:
  [[nodiscard]] NUMASTREAM_INLINE std::size_t mask() const noexcept { return mask_; }
  [[nodiscard]] NUMASTREAM_INLINE std::size_t home_of(std::uint64_t hash) const noexcept {
    return (hash * multiplier_) >> shift_;
  }

  // Assigning a value's fields one by one would be several times slower.
  NUMASTREAM_INLINE static void overwrite(slot& to, const slot& from) noexcept {
    std::memcpy(static_cast<void*>(&to), &from, sizeof from);
  }

  /// Moves the filled slots to the front, and leaves the others empty.
  std::span<slot> compact() noexcept {
    constexpr std::size_t chunk = 256;
    const slot empty{0, blank_};
    slot* end = slots_.data();
    for (std::size_t first = 0; first <= mask(); first += chunk) {
      // Whether a slot is filled cannot be predicted, so they are listed without a branch.
      std::array<slot*, chunk> filled;
      std::size_t count = 0;
      for (slot& each : std::span(slots_).subspan(first, std::min(chunk, mask() + 1))) {
        filled[count] = &each;
        count += static_cast<std::size_t>(each.hash != 0);
      }
      for (slot* const each : std::span(filled).first(count)) {
        if (each != end) [[likely]] {
          overwrite(*end, *each);
          overwrite(*each, empty);
        }
        ++end;
      }
    }
    return {slots_.data(), end};
  }

  /// Empties a table whose other slots are empty already, but for the spare one.
  void clear_first(std::size_t count) noexcept {
    if (slots_.size() > 4096 && size_ < capacity_ / 8)
      return static_cast<void>(*this = hash_table(blank_, multiplier_));
    const slot empty{0, blank_};
    for (slot& each : std::span(slots_).first(count)) overwrite(each, empty);
    overwrite(slots_.back(), empty);
    size_ = probes_ = 0;
    has_spare_ = false;
  }

  slot& empty_slot_for(std::uint64_t hash) noexcept {
    if (hash == 0) return slots_.back();
    std::size_t index = home_of(hash);
    for (; slots_[index].hash != 0; ++probes_) index = (index + 1) & mask();
    return slots_[index];
  }

  [[gnu::noinline]] void grow(std::size_t count) {
    std::size_t slots = std::max<std::size_t>(2 * std::bit_floor(slots_.size()), 4);
    while (table_capacity(slots, sizeof(slot), density_) < count) slots *= 2;
    scrambles_ = 0;
    rehash(slots, multiplier_);
  }

  [[gnu::noinline]] void scramble_if_clustered() {
    if (probes_ >= tolerated_probes(size_, mask() + 1, density_)) scramble();
  }

  // It gives up in the end, since equal hashes stay together.
  [[gnu::noinline]] void scramble() {
    constexpr std::uint16_t most_for_one_size = 4;
    if (scrambles_ == most_for_one_size) return;
    ++scrambles_;
    rehash(mask() + 1, spread_bits(multiplier_ + mask()) | 1U);
  }

  void rehash(std::size_t slots, std::uint64_t multiplier) {
    large_vector<slot> old(slots + 1, {0, blank_});
    old.swap(slots_);
    multiplier_ = multiplier;
    probes_ = 0;
    mask_ = slots - 1;
    capacity_ = table_capacity(slots, sizeof(slot), density_);
    shift_ = static_cast<std::uint16_t>(std::countl_zero(slots - 1));
    if (has_spare_) slots_.back() = old.back();
    for (const slot& each : old) {
      if (each.hash != 0) empty_slot_for(each.hash) = each;
    }
  }

  large_vector<slot> slots_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::size_t mask_ = 0;
  std::size_t probes_ = 0;  // How far from their homes `add` has put hashes, all told.
  std::uint64_t multiplier_;
  Value blank_;
  std::uint16_t shift_ = 0;
  std::uint16_t scrambles_ = 0;
  bool has_spare_ = false;
  density density_ = density::usual;
};

}  // namespace numastream::detail
