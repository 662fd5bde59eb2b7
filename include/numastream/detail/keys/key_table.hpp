#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/keys/key_index.hpp"

namespace numastream::detail {

/// How many keys are hashed and prefetched together, so that their cache misses overlap.
inline constexpr std::size_t key_batch = 128;

/// A `key_index` and its keys. Integers are not stored, since their hashes give them back.
/// A key may be looked up by a view of it, and is converted only if it is new.
template <class K>
class key_table {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return index_.size(); }
  [[nodiscard]] const key_index& index() const noexcept { return index_; }
  /// Without what the keys own.
  [[nodiscard]] std::size_t size_in_bytes() const noexcept {
    return index_.size_in_bytes() + (keys_.capacity() * sizeof(K));
  }
  /// The keys that may own something.
  [[nodiscard]] const std::vector<K>& stored() const noexcept { return keys_; }

  /// The key with this number, to be moved from.
  NUMASTREAM_INLINE decltype(auto) take(std::size_t number) {
    if constexpr (integer_key<K>) {
      return static_cast<K>(integer_with_hash(index_.hash_of(number)));
    } else {
      return std::move(keys_[number]);
    }
  }

  template <class Found>
  [[nodiscard]] NUMASTREAM_INLINE std::uint32_t find(const Found& key, std::uint64_t hash) const {
    return index_.find(hash, [&]([[maybe_unused]] std::size_t number) NUMASTREAM_INLINE {
      if constexpr (integer_key<K>) {
        return true;
      } else {
        return detail::same_key(keys_[number], key);
      }
    });
  }

  /// Adds a key that `find` did not find.
  template <class Found>
  std::uint32_t add([[maybe_unused]] Found&& key, std::uint64_t hash) {
    if constexpr (!integer_key<K>) {
      index_.reserve(size() + 1);
      keys_.push_back(stored_key<K>(std::forward<Found>(key)));
    }
    return index_.add(hash);
  }

  /// Finds or adds a batch of keys. `with_key(i, action)` calls `action` with the one that has `hashes[i]`.
  template <class WithKey>
  void insert(std::span<const std::uint64_t> hashes, [[maybe_unused]] const WithKey& with_key, std::uint32_t* numbers) {
    if constexpr (integer_key<K>) {
      index_.insert(hashes, numbers);
    } else {
      if (index_.is_large()) {
        index_.prefetch(hashes, numbers);
        for (const std::size_t guess : std::span(numbers, hashes.size())) {
          __builtin_prefetch(keys_.data() + std::min(guess, keys_.size()));
        }
      }
      for (std::size_t i = 0; i < hashes.size(); ++i) {
        with_key(i, [&]<class Found>(Found&& key) NUMASTREAM_INLINE {
          const std::uint32_t found = find(key, hashes[i]);
          numbers[i] = found != key_index::absent ? found : add(std::forward<Found>(key), hashes[i]);
        });
      }
    }
  }

  void clear(unsigned shared_bits = 0) noexcept {
    if (keys_.size() < keys_.capacity() / 8) keys_ = std::vector<K>();
    keys_.clear();
    index_.clear(shared_bits);
  }

 private:
  key_index index_;
  std::vector<K> keys_;
};

}  // namespace numastream::detail
