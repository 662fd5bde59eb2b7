#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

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

/// The form in which a page holds a key.
template <class K>
using page_key = std::conditional_t<std::same_as<K, std::string>, page_text, K>;

template <class PageKey>
NUMASTREAM_INLINE inline auto& from_page_key(PageKey& key) noexcept {
  if constexpr (std::same_as<std::remove_const_t<PageKey>, page_text>) {
    return key.view;
  } else {
    return key;
  }
}

/// Keys and their groups, by number.
template <class K, class State>
struct group_table {
  group_table() = default;
  group_table(group_table&&) noexcept =
      default;  // And no copy, which a vector of move-only states would claim to have.
  group_table& operator=(group_table&&) noexcept = default;
  ~group_table() = default;

  [[nodiscard]] std::size_t size() const noexcept { return groups.size(); }

  /// Without what the keys and states own.
  [[nodiscard]] std::size_t size_in_bytes() const noexcept {
    return keys.size_in_bytes() + (groups.capacity() * sizeof(group<State>));
  }
  /// What the keys and states own, as `heap_bytes` has it.
  template <bool Hooks, bool BySize>
  [[nodiscard]] std::size_t contents_bytes() const {
    std::size_t total = 0;
    if constexpr (!std::is_trivially_destructible_v<K>) {
      for (const K& each : keys.stored()) total += detail::heap_bytes<Hooks, BySize>(each);
    }
    if constexpr (!std::is_trivially_destructible_v<State>) {
      for (const group<State>& each : groups) total += detail::heap_bytes<Hooks, BySize>(each.state);
    }
    return total;
  }

  void clear(unsigned shared_bits = 0) noexcept {
    if (groups.size() < groups.capacity() / 8) groups = std::vector<group<State>>();
    groups.clear();
    keys.clear(shared_bits);
  }

  key_table<K> keys;
  std::vector<group<State>> groups;
};

}  // namespace numastream::detail
