#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "numastream/detail/base/inline.hpp"

namespace numastream::detail {

/// The library's one hash table. It numbers keys from 0 in order of arrival, and knows only their hashes, so it is
/// compiled once for all key types. The caller keeps keys and values in arrays, by number.
///
///     slots    | 0 | 2 | 0 | 0 | 1 | 3 | 0 | 0 |    linear probing from the hash's leading bits; 0 is empty
///     hashes   | - | h | h | h |                    by number, plus one
///
/// A small table is kept sparse, because each probe past the first is a mispredicted branch.
class key_index {
 public:
  static constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint64_t hash_of(std::size_t number) const noexcept { return hashes_[number + 1]; }
  [[nodiscard]] std::size_t size_in_bytes() const noexcept {
    return (slots_.size() * sizeof(std::uint32_t)) + (hashes_.size() * sizeof(std::uint64_t));
  }

  /// The number that has this hash and for which `matches(number)` holds, or `absent`.
  template <class Matches>
  [[nodiscard]] NUMASTREAM_INLINE std::uint32_t find(std::uint64_t hash, const Matches& matches) const {
    if (slots_.empty()) [[unlikely]]
      return absent;
    for (std::size_t slot = slot_of(hash);; slot = (slot + 1) & (slots_.size() - 1)) {
      const std::uint32_t held = slots_[slot];
      if (held == 0) [[unlikely]]
        return absent;
      if (hashes_[held] == hash && matches(held - 1)) [[likely]]
        return held - 1;
    }
  }

  /// Gives the next number to a key that `find` did not find. It cannot fail after `reserve`.
  std::uint32_t add(std::uint64_t hash);
  /// Finds or adds a batch of keys that their hashes identify. No branch depends on whether one is new.
  void insert(std::span<const std::uint64_t> hashes, std::uint32_t* numbers);

  /// True if it has outgrown the first-level cache, so that a batch should be prefetched.
  [[nodiscard]] bool is_large() const noexcept { return size_ > 2048; }
  /// Loads the slots of a batch, and guesses each key's number, which is `absent` if its slot is empty.
  void prefetch(std::span<const std::uint64_t> hashes, std::uint32_t* guesses) const noexcept;

  void reserve(std::size_t keys) {
    if (keys > capacity_) grow(keys);
  }
  /// Empties it, for keys whose hashes agree in their first `shared_bits`. It keeps memory that was well used.
  void clear(unsigned shared_bits = 0) noexcept;

  /// The numbers by ascending hash, and then by arrival. They last until `scratch` changes.
  std::span<std::uint32_t> in_hash_order(std::vector<std::uint32_t>& scratch) const;

 private:
  [[nodiscard]] NUMASTREAM_INLINE std::size_t slot_of(std::uint64_t hash) const noexcept {
    return (hash << shared_bits_) >> shift_;
  }
  void grow(std::size_t keys);
  void place(std::uint32_t held) noexcept;

  std::vector<std::uint32_t> slots_;
  std::vector<std::uint64_t> hashes_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
  std::uint16_t shared_bits_ = 0;  // These two are narrow so that no store to a state can alias them.
  std::uint16_t shift_ = 0;
};

}  // namespace numastream::detail
