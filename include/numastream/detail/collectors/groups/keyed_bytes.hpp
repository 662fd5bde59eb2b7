#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "numastream/detail/collectors/groups/group_table.hpp"
#include "numastream/detail/memory/serialise.hpp"

// Serialises and measures the items of a grouping.
namespace numastream::detail {

/// Throws `error` if they cannot be spilled.
template <class K, class V>
void put_keyed(bytes& out, std::span<keyed<K, V>> items, std::size_t budget) {
  if constexpr (std::is_trivially_copyable_v<keyed<K, V>>) {
    out.append(items.data(), items.size_bytes());
  } else if constexpr (spillable<K> && spillable<V>) {
    for (const keyed<K, V>& each : items) {
      detail::put(out, each.key);
      detail::put(out, each.value);
    }
  } else if (!items.empty()) {
    refuse_to_spill<std::conditional_t<spillable<K>, V, K>>("grouping_by", budget);
  }
}

/// All the items in `in`.
template <class Item>
std::vector<Item> take_keyed(std::span<const std::byte> in) {
  using key = decltype(Item::key);
  using value = decltype(Item::value);
  std::vector<Item> items;
  if constexpr (std::is_trivially_copyable_v<Item>) {
    items.reserve(in.size() / sizeof(Item));
    while (!in.empty()) items.push_back(detail::take<Item>(in));
  } else if constexpr (spillable<key> && spillable<value>) {
    while (!in.empty()) items.push_back({detail::take<key>(in), detail::take<value>(in)});
  }
  return items;
}

/// With what they own.
template <class K, class V>
std::size_t size_of_keyed(std::span<keyed<K, V>> items) {
  std::size_t size = items.size_bytes();
  if constexpr (!std::is_trivially_destructible_v<keyed<K, V>>) {
    for (const keyed<K, V>& each : items) size += detail::heap_bytes(each.key) + detail::heap_bytes(each.value);
  }
  return size;
}

}  // namespace numastream::detail
