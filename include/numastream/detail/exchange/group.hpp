#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/keys/key_table.hpp"
#include "numastream/detail/memory/codec.hpp"

namespace numastream::detail {

/// Stands for the place of a key's first element where that does not matter.
inline constexpr std::uint64_t unknown_place = std::numeric_limits<std::uint64_t>::max();

/// What is known of one key's elements.
template <class State>
struct group {
  std::uint64_t first;  ///< A number that orders its first element among those of all groups.
  [[no_unique_address]] State state;
};

template <class State>
struct item_format<group<State>> {
  using blamed = State;

  static consteval bool is_writable() { return item_format<State>::is_writable(); }
  static void write(bytes& out, const group<State>& item) {
    detail::put(out, item.first);
    item_format<State>::write(out, item.state);
  }
  static group<State> read(std::span<const std::byte>& in) {
    return {detail::take<std::uint64_t>(in), item_format<State>::read(in)};
  }
  static std::size_t owned_by(const group<State>& item) { return item_format<State>::owned_by(item.state); }
};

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

/// What the keys and states of a table own, as `heap_bytes` has it.
template <bool Hooks, bool BySize, class Table>
std::size_t contents_bytes([[maybe_unused]] const Table& table) {
  std::size_t total = 0;
  if constexpr (requires { table.entries(); }) {
    if constexpr (!std::is_trivially_destructible_v<typename Table::entry>) {
      for (const auto& each : table.entries()) {
        total += detail::heap_bytes<Hooks, BySize>(each.key) + detail::heap_bytes<Hooks, BySize>(each.value.state);
      }
    }
  }
  return total;
}

}  // namespace numastream::detail
