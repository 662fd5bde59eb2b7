#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/memory/codec.hpp"

// How keys travel through an exchange.
namespace numastream::detail {

/// An integer's hash takes no more room than it does, and saves hashing it again.
template <class K>
struct hashed_integer {
  std::uint64_t hash;
};

/// The form in which a page holds a key.
template <class K>
using page_key = std::conditional_t<std::same_as<K, std::string>, page_text,
                                    std::conditional_t<integer_key<K> && sizeof(K) == 8, hashed_integer<K>, K>>;

/// Text is left to the writer, which copies it.
template <class K, class Found>
NUMASTREAM_INLINE inline page_key<K> to_page_key(Found&& key) {
  if constexpr (std::same_as<page_key<K>, K>) {
    return stored_key<K>(std::forward<Found>(key));
  } else {
    return {detail::hash_key(key)};
  }
}

/// The key, or a view of it.
template <class K>
NUMASTREAM_INLINE inline K& from_page_key(K& key) noexcept {
  return key;
}
inline std::string_view from_page_key(page_text& key) noexcept { return key.view; }
template <class K>
NUMASTREAM_INLINE inline K from_page_key(hashed_integer<K>& key) noexcept {
  return static_cast<K>(integer_with_hash(key.hash));
}

template <class K>
NUMASTREAM_INLINE inline std::uint64_t hash_page_key(const K& key) {
  if constexpr (std::same_as<K, page_text>) {
    return detail::hash_key(key.view);
  } else if constexpr (is_a<K, hashed_integer>) {
    return key.hash;
  } else {
    return detail::hash_key(key);
  }
}

/// Travels as the value of a key that is slow to hash.
struct known_hash {
  std::uint64_t hash;
};

template <class K, class V>
NUMASTREAM_INLINE inline std::uint64_t hash_of_item(const keyed<K, V>& item) {
  if constexpr (std::same_as<V, known_hash>) {
    return item.value.hash;
  } else {
    return detail::hash_page_key(item.key);
  }
}

/// Adds a `K` with the value that `make()` returns to a writer, or its `handle`. `make` may take away the element that
/// the key refers to.
template <class K, class Found, class Make>
NUMASTREAM_INLINE inline auto send_keyed(auto& out, Found&& key, const Make& make) {
  using item = keyed<page_key<K>, decltype(make())>;
  if constexpr (has_page_text<item>) {
    return out.add_made(detail::as_text(key), [&](page_text copy) NUMASTREAM_INLINE { return item{copy, make()}; });
  } else {
    return out.add_made([&]() NUMASTREAM_INLINE { return item{to_page_key<K>(std::forward<Found>(key)), make()}; });
  }
}

}  // namespace numastream::detail
