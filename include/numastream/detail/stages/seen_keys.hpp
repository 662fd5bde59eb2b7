#pragma once

#include <tsl/robin_set.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/keys/candidates.hpp"
#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/keys/key_index.hpp"
#include "numastream/detail/memory/serialise.hpp"

// The sets of `distinct`. Both take a batch of keys at a time, and can give and take keys as bytes.
namespace numastream::detail {

using key_bytes_action = function_ref<void(std::uint64_t hash, std::span<const std::byte> key)>;

/// Integer keys, of which it is enough to keep the hashes.
class seen_integers {
 public:
  seen_integers();
  seen_integers(const seen_integers&) = delete;
  seen_integers& operator=(const seen_integers&) = delete;
  ~seen_integers();

  void insert_all(const key_batch& batch, const auto& /*key_at*/) { insert_hashes(batch); }
  bool insert(std::uint64_t hash, std::span<const std::byte> key);
  static void put_key(bytes& /*out*/, const auto& /*key*/) noexcept {}
  void for_each(key_bytes_action action) const;
  [[nodiscard]] std::size_t size_in_bytes() const noexcept;
  void release();

 private:
  using halves = std::array<std::uint32_t, 2>;  // Aligned to 4, which makes a bucket 12 bytes and not 16.
  struct lower_half {
    std::size_t operator()(halves hash) const noexcept { return static_cast<std::uint32_t>(whole(hash)); }
  };
  struct same_whole {
    bool operator()(halves a, halves b) const noexcept { return whole(a) == whole(b); }
  };
  using table = tsl::robin_set<halves, lower_half, same_whole, table_allocator<halves>>;

  static std::uint64_t whole(halves hash) noexcept { return std::bit_cast<std::uint64_t>(hash); }
  void insert_hashes(const key_batch& batch);

  table hashes_;
};

/// Keys of any other type.
template <class K>
class seen_keys {
 public:
  /// `key_at(place, action)` calls `action` with the key at a place.
  template <class KeyAt>
  void insert_all(const key_batch& batch, const KeyAt& key_at) {
    if (keys_.size() >= keys_in_cache) warm_up(batch);
    for (std::size_t i = 0; i < batch.hashes.size(); ++i) {
      key_at(batch.places[i], [&]<class Found>(Found&& key) NUMASTREAM_INLINE {
        batch.is_first[batch.places[i]] = insert_key(batch.hashes[i], std::forward<Found>(key));
      });
    }
  }

  bool insert(std::uint64_t hash, std::span<const std::byte> key) {
    if constexpr (std::is_same_v<K, std::string>) {
      return insert_key(hash, std::string_view(reinterpret_cast<const char*>(key.data()), key.size()));
    } else {
      return insert_key(hash, detail::take<K>(key));
    }
  }

  template <class Found>
  static void put_key(bytes& out, Found&& key) {
    if constexpr (std::is_same_v<K, std::string>) {
      const std::string_view text = detail::as_text(key);
      out.append(text.data(), text.size());
    } else if constexpr (std::is_same_v<K, std::remove_cvref_t<Found>>) {
      detail::put(out, key);
    } else {
      detail::put(out, stored_key<K>(std::forward<Found>(key)));
    }
  }

  void for_each(key_bytes_action action) const {
    bytes serialised;
    for (const K& each : keys_) {
      serialised.clear();
      put_key(serialised, each);
      action(detail::hash_key(each), serialised);
    }
  }

  [[nodiscard]] std::size_t size_in_bytes() const noexcept {
    return (keys_.capacity() * sizeof(K)) + heap_bytes_ + index_.size_in_bytes();
  }
  void release() { *this = seen_keys(); }

 private:
  static constexpr std::size_t keys_in_cache = 1024;

  // Loads for many keys overlap here, while in the loop that inserts each would wait for the last.
  // Inlined, because GCC drops a call to a function that only prefetches.
  NUMASTREAM_INLINE void warm_up(const key_batch& batch) const {
    for (const std::uint64_t hash : batch.hashes) index_.prefetch(hash);
    for (const std::uint64_t hash : batch.hashes) {
      static_cast<void>(index_.find(hash, [&](std::size_t found) { return __builtin_prefetch(&keys_[found]), true; }));
    }
  }

  template <class Found>
  NUMASTREAM_INLINE bool insert_key(std::uint64_t hash, Found&& key) {
    const auto matches = [&](std::size_t i) NUMASTREAM_INLINE { return detail::same_key(keys_[i], key); };
    if (index_.find(hash, matches) != key_index::absent) return false;
    keys_.push_back(stored_key<K>(std::forward<Found>(key)));
    index_.keep_sparse();
    index_.add(hash);
    heap_bytes_ += detail::heap_bytes(keys_.back());
    return true;
  }

  std::vector<K, table_allocator<K>> keys_;
  key_index index_;
  std::size_t heap_bytes_ = 0;
};

template <class K>
using seen_set = std::conditional_t<integer_key<K>, seen_integers, seen_keys<K>>;

}  // namespace numastream::detail
