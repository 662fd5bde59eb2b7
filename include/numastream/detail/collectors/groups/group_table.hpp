#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/keys/key_index.hpp"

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

}  // namespace numastream::detail
