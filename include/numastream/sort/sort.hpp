#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/sort/merge_sort.hpp"
#include "numastream/sort/ordinals.hpp"
#include "numastream/sources/integers.hpp"
#include "numastream/stages/map.hpp"
#include "numastream/terminals/to_array.hpp"

// Picks the way to sort. Unless elements are small and plain, their places are sorted, and they are moved once.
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

/// An array of `make(i)`, built in parallel.
template <class T, class Make>
placed_array<T> tabulate(std::size_t size, const run& owner, Make make) {
  using positions = integers_node<std::size_t>;
  map_node<positions, Make> node{{positions{{}, 0, size}}, make};
  return to_array<T>(node, owner.internal());
}

/// The elements at `place_of(0)`, `place_of(1)` and so on.
template <class T, class PlaceOf>
placed_array<T> rearranged(std::size_t size, const run& owner, PlaceOf place_of) {
  return tabulate<T>(size, owner, [=](std::size_t i) -> T&& {
    __builtin_prefetch(place_of(std::min(i + 16, size - 1)));
    return std::move(*place_of(i));
  });
}

template <class T, class Less>
placed_array<T> sort_by_comparing(placed_array<T> items, const Less& less, const run& owner) {
  if constexpr (std::is_trivially_copyable_v<T> && std::copyable<T> && sizeof(T) <= 32) {
    return merge_sort(std::move(items), less, owner);
  } else {
    const placed_array<T*> places = merge_sort(
        tabulate<T*>(items.size(), owner, [first = items.data()](std::size_t i) { return first + i; }),
        [&](const T* a, const T* b) { return less(*a, *b); }, owner);
    return rearranged<T>(items.size(), owner, [place = places.data()](std::size_t i) { return place[i]; });
  }
}

template <class T, class Key>
placed_array<ranked> rank_by_key(const placed_array<T>& items, const by_key<Key>& less, const run& owner) {
  using found = std::invoke_result_t<const Key&, const T&>;
  const auto key_at = [&, first = items.data()](std::size_t i) -> found { return std::invoke(less.key, first[i]); };
  const sort_order order = less.order;
  if constexpr (ordinal_key<std::remove_cvref_t<found>>) {
    const auto rank = [=](std::size_t i) { return ranked{.index = i, .ordinal = ordinal_of(key_at(i), order)}; };
    return sort_ordinals(tabulate<ranked>(items.size(), owner, rank), owner);
  } else if constexpr (std::same_as<std::remove_cv_t<found>, std::string>) {
    // Strings that are made on request must be kept while their views are sorted.
    return rank_by_key(tabulate<std::string>(items.size(), owner, key_at), by_key<std::identity>{{}, order}, owner);
  } else {
    return sort_texts(
        tabulate<std::string_view>(items.size(), owner, [=](std::size_t i) { return detail::as_text(key_at(i)); }),
        order, owner);
  }
}

template <class Less, class T>
inline constexpr bool has_rankable_key = false;
template <class Key, class T>
inline constexpr bool has_rankable_key<by_key<Key>, T> =
    ordinal_key<std::remove_cvref_t<std::invoke_result_t<const Key&, const T&>>> ||
    text_key<std::remove_cvref_t<std::invoke_result_t<const Key&, const T&>>>;

/// All the elements of a node, kept as `T`, in stable sorted order.
template <class T, node Node, class Less>
placed_array<T> sorted_array(Node& node, const Less& less, const run& owner) {
  placed_array<T> items = to_array<T>(node, owner);
  if constexpr (std::same_as<Less, by_key<std::identity>> && std::integral<T> && ordinal_key<T>) {
    // Equal integers cannot be told apart, so they need no index.
    const sort_order order = less.order;
    if constexpr (std::same_as<T, std::uint64_t>) {
      if (order == ascending) return sort_ordinals(std::move(items), owner);
    }
    const std::size_t size = items.size();
    placed_array<std::uint64_t> ordinals = tabulate<std::uint64_t>(
        size, owner, [=, first = items.data()](std::size_t i) { return ordinal_of(first[i], order); });
    items = {};
    ordinals = sort_ordinals(std::move(ordinals), owner);
    return tabulate<T>(size, owner,
                       [=, first = ordinals.data()](std::size_t i) { return from_ordinal<T>(first[i], order); });
  } else if constexpr (has_rankable_key<Less, T>) {
    const placed_array<ranked> ranks = rank_by_key(items, less, owner);
    return rearranged<T>(items.size(), owner,
                         [first = items.data(), rank = ranks.data()](std::size_t i) { return first + rank[i].index; });
  } else {
    return sort_by_comparing(std::move(items), less, owner);
  }
}

}  // namespace numastream::detail
