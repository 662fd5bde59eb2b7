#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/to_array.hpp"
#include "numastream/detail/sort/merge_sort.hpp"
#include "numastream/detail/sort/ordinals.hpp"
#include "numastream/detail/sort/records.hpp"
#include "numastream/detail/sources/integers.hpp"
#include "numastream/detail/stages/map.hpp"

// Picks the way to sort. Unless elements are small and plain, their addresses are sorted, and they are moved once.
namespace numastream::detail {

/// The comparator of `sorted_by`.
template <class Key>
struct by_key {
  template <class T>
  NUMASTREAM_INLINE bool operator()(const T& a, const T& b) const {
    return detail::sorts_before(std::invoke(key, a), std::invoke(key, b), order);
  }

  Key key;
  sort_order order;
};

template <class Less, class T>
struct sort_key {
  using type = void*;  // A comparator has none.
  static constexpr bool makes_text = false;
};
template <class Key, class T>
struct sort_key<by_key<Key>, T> {
  using found = std::invoke_result_t<const Key&, const T&>;
  using type = std::remove_cvref_t<found>;
  static constexpr bool makes_text = std::same_as<std::remove_cv_t<found>, std::string>;
};
template <class Less, class T>
using sort_key_t = typename sort_key<Less, T>::type;

enum class sort_method : std::uint8_t {
  distribute_records,
  index_by_number,
  index_by_text,
  merge_records,
  merge_addresses
};

template <class T, class Less>
consteval sort_method method_for() {
  if constexpr (ordinal_key<sort_key_t<Less, T>>) {
    return is_record<T> && sizeof(T) <= largest_sorted_record ? sort_method::distribute_records
                                                              : sort_method::index_by_number;
  } else if constexpr (text_key<sort_key_t<Less, T>>) {
    return sort_method::index_by_text;
  } else {
    return is_record<T> && std::copyable<T> && sizeof(T) <= 32 ? sort_method::merge_records
                                                               : sort_method::merge_addresses;
  }
}

/// True if the method sorts the records themselves, and not their addresses.
constexpr bool copies_records(sort_method method) {
  return method == sort_method::distribute_records || method == sort_method::merge_records;
}

/// The most that an element takes at one time during the sort, apart from what it owns.
template <class T, class Less>
consteval std::size_t working_bytes() {
  constexpr std::size_t keys = sizeof(void*) + sizeof(keyed_index);
  constexpr std::size_t made_key = sort_key<Less, T>::makes_text ? 3 * sizeof(std::string) : 0;  // A guess.
  switch (method_for<T, Less>()) {
    case sort_method::index_by_number:
      return sizeof(T) + keys + std::max(sizeof(T), sizeof(keyed_index));
    case sort_method::index_by_text:
      return sizeof(T) + keys + made_key + std::max(sizeof(T), sizeof(std::string_view) + (2 * sizeof(keyed_index)));
    case sort_method::merge_addresses:
      return (2 * sizeof(T)) + (2 * sizeof(void*));
    default:
      return 2 * sizeof(T);
  }
}

/// The numbers of some elements, each of which is read where it lies.
struct element_numbers : integers_node<std::size_t> {
  [[nodiscard]] home home_of(std::size_t number) const {
    return are_in_order ? home{.address = addresses[number]} : home{};
  }
  // One element stands for a whole step.
  void account(const block& at, std::size_t lo, std::size_t hi) const {
    at.traffic().note_on_node(access::read, at.traffic().node_of(addresses[lo + ((hi - lo) / 2)]),
                              (hi - lo) * element_size);
  }

  void* const* addresses;
  std::size_t element_size;
  bool are_in_order;  // In memory.
};

/// An array of `make(i)` for each of the elements, built in parallel.
template <class T, class Make>
placed_array<T> tabulate(const element_numbers& elements, const run& owner, Make make) {
  map_node<element_numbers, Make> node{{elements}, make};
  return to_array<T>(node, owner.internal());
}

/// The elements at these addresses.
template <class T>
placed_array<T> rearranged(const placed_array<void*>& addresses, const run& owner) {
  const element_numbers elements{{{}, 0, addresses.size()}, addresses.data(), sizeof(T), false};
  return tabulate<T>(elements, owner, [address = addresses.data(), last = addresses.size() - 1](std::size_t i) -> T&& {
    __builtin_prefetch(address[std::min(i + 16, last)]);
    return std::move(*static_cast<T*>(address[i]));
  });
}

template <class T, class Key>
void write_ordinals(const T* items, std::size_t count, const by_key<Key>& less, std::uint64_t* ordinals) {
  const auto loop = [=, &key = less.key, order = less.order](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
    for (; lo < hi; ++lo) ordinals[lo] = ordinal_of(std::invoke(key, items[lo]), order);
    return true;
  };
  call_vectorised<T>(loop, 0, count);
}

template <class T, class Key>
placed_array<T> distribute_records(const sort_source& in, const by_key<Key>& less, const run& owner) {
  const auto ordinals_of = [&](const void* records, std::size_t count, std::uint64_t* ordinals) {
    write_ordinals(static_cast<const T*>(records), count, less, ordinals);
  };
  return {sort_records(in, {sizeof(T), ordinals_of}, alignof(T), owner), in.size};
}

template <class T, class Key>
placed_array<keyed_index> sorted_keys(const placed_array<void*>& addresses, const by_key<Key>& less, const run& owner) {
  using found = std::invoke_result_t<const Key&, const T&>;
  const auto key_at = [&, address = addresses.data()](std::size_t i) -> found {
    return std::invoke(less.key, *static_cast<const T*>(address[i]));
  };
  const element_numbers elements{{{}, 0, addresses.size()}, addresses.data(), sizeof(T), true};
  const sort_order order = less.order;
  const auto by_text = [&](const auto& text_at) {
    const auto view_at = [=](std::size_t i) { return detail::as_text(text_at(i)); };
    return sort_texts(tabulate<std::string_view>(elements, owner, view_at), order, owner);
  };
  if constexpr (ordinal_key<std::remove_cvref_t<found>>) {
    const auto entry = [=](std::size_t i) { return keyed_index{.index = i, .ordinal = ordinal_of(key_at(i), order)}; };
    return sort_keys(tabulate<keyed_index>(elements, owner, entry), owner);
  } else if constexpr (sort_key<by_key<Key>, T>::makes_text) {
    // Strings that are made on request must be kept while their views are sorted.
    const placed_array<std::string> keys = tabulate<std::string>(elements, owner, key_at);
    return by_text([key = keys.data()](std::size_t i) -> const std::string& { return key[i]; });
  } else {
    return by_text(key_at);
  }
}

/// The addresses of the elements, in stable sorted order.
template <class T, class Less>
placed_array<void*> sorted_addresses(const sort_source& in, const Less& less, const run& owner) {
  placed_array<void*> addresses = addresses_of(in, sizeof(T), owner);
  if constexpr (method_for<T, Less>() == sort_method::merge_addresses) {
    const auto by_address = [&](void* a, void* b) {
      return less(*static_cast<const T*>(a), *static_cast<const T*>(b));
    };
    return merge_sort(std::move(addresses), by_address, owner);
  } else {
    return addresses_in_order(addresses, sorted_keys<T>(addresses, less, owner), owner);
  }
}

/// The elements in stable sorted order. They are moved from.
template <class T, class Less>
placed_array<T> sort_elements(const sort_source& in, const Less& less, const run& owner) {
  constexpr sort_method method = method_for<T, Less>();
  const run::phase sorting(owner, phase_names::sort_parts);
  if constexpr (method == sort_method::distribute_records) {
    return distribute_records<T>(in, less, owner);
  } else if constexpr (method == sort_method::merge_records) {
    placed_array<T> items(owner.allocate<T>(in.size), in.size);
    join_records(in, items.data(), sizeof(T), owner);
    in.release();
    return merge_sort(std::move(items), less, owner);
  } else {
    const placed_array<void*> addresses = sorted_addresses<T>(in, less, owner);
    const run::phase moving(owner, phase_names::result);
    return rearranged<T>(addresses, owner);
  }
}

}  // namespace numastream::detail
