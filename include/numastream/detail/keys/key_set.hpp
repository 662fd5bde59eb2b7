#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "numastream/detail/keys/key_table.hpp"

namespace numastream::detail {

struct no_value {};

template <class K, slot_by By = slot_by::hash>
using key_set = table_of<K, no_value, By>;

template <class K, slot_by By = slot_by::hash>
key_set<K, By> make_key_set() {
  return make_table<K, no_value, By>([] { return no_value(); });
}

/// Adds at most a `key_batch` of keys to a set, and calls `answer(i, is_new)` for each. `with_key(i, action)` calls
/// `action` with the one that has `hash_at(i)`.
template <class K, class HashAt, class WithKey, class Answer>
NUMASTREAM_INLINE inline void insert_batch(key_set<K>& keys, std::size_t count, const HashAt& hash_at,
                                           [[maybe_unused]] const WithKey& with_key, const Answer& answer) {
  if constexpr (integer_key<K>) {
    keys.update_each(count, hash_at,
                     [&](std::size_t i, no_value /*value*/, bool is_new) NUMASTREAM_INLINE { answer(i, is_new); });
  } else {
    std::array<std::uint64_t, key_batch> hashes;
    for (std::size_t i = 0; i < count; ++i) hashes[i] = hash_at(i);
    keys.prefetch({hashes.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      with_key(i, [&]<class Found>(Found&& key) NUMASTREAM_INLINE {
        const bool is_new = keys.find(key, hashes[i]) == nullptr;
        if (is_new) keys.add(std::forward<Found>(key), hashes[i], {});
        answer(i, is_new);
      });
    }
  }
}

}  // namespace numastream::detail
