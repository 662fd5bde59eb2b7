#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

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
