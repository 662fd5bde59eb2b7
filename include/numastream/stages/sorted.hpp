#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "numastream/sort/sort.hpp"
#include "numastream/sort/top.hpp"
#include "numastream/stages/barrier.hpp"
#include "numastream/stages/slice.hpp"
#include "numastream/terminals/collect.hpp"

namespace numastream::detail {

template <node Upstream, class Less>
struct top_node;

template <node Upstream, class Less>
struct sorted_node : barrier<Upstream> {
  using item = typename barrier<Upstream>::item;

  sorted_node(Upstream from, Less order) : barrier<Upstream>(std::move(from)), less(std::move(order)) {}

  extent open(const run& owner) { return this->serve(sorted_array<item>(this->upstream, less, owner), owner); }

  auto limited_to(std::size_t count) &&
    requires std::movable<item>
  {
    return truncate_node<top_node<Upstream, Less>>{{{std::move(*this), count}}, count};
  }

  Less less;
};

/// `sorted().limit(count)`.
template <node Upstream, class Less>
struct top_node : sorted_node<Upstream, Less> {
  using item = typename barrier<Upstream>::item;
  // Beyond this a block would keep most of its elements, and sorting everything is faster.
  static constexpr std::size_t most = 16384;

  extent open(const run& owner) {
    if (count > most) return sorted_node<Upstream, Less>::open(owner);
    const top_fold<typename Upstream::output, Less> fold{this->less, std::max<std::size_t>(count, 1)};
    auto best = collect(this->upstream, fold, owner);
    return this->serve(rearranged<item>(best.size(), owner, [&](std::size_t i) { return &best[i].value; }), owner);
  }

  std::size_t count;
};

/// Converts to a `T` and, since C++ allows only one such conversion, to nothing else.
template <class T>
struct exactly {
  operator const T&() const;
};

template <class Key, class Item>
concept takes_without_conversion = (has_fixed_parameters<Key> && std::invocable<const Key&, exactly<Item>>) ||
                                   (!has_fixed_parameters<Key> && std::invocable<const Key&, const Item&>);

/// For a key that wants the stream's own element type, where another is kept, as a map's pair is without its const.
/// The element is rebuilt for the call, so the key must not go on referring to it.
template <class Key, class Value>
struct restoring_key {
  template <class Item>
  auto operator()(const Item& item) const {
    const auto restored = static_cast<Value>(item);
    using found = std::remove_cvref_t<std::invoke_result_t<const Key&, const Value&>>;
    using stored = std::conditional_t<text_key<found> && lends_storage<Value>, std::string,
                                      kept_as_t<found, lends_storage<Value>>>;
    return stored_key<stored>(std::invoke(key, restored));
  }

  Key key;
};

template <node Upstream, class Key>
auto make_sorted_by(Upstream upstream, Key key, sort_order order) {
  using item = kept_t<typename Upstream::output>;
  using value = value_of<Upstream>;
  if constexpr (!std::same_as<item, value> && std::constructible_from<value, const item&> &&
                !takes_without_conversion<Key, item>) {
    static_assert(check_function<Key, const value&>());
    return make_sorted_by(std::move(upstream), restoring_key<Key, value>{std::move(key)}, order);
  } else {
    static_assert(check_function<Key, const item&>());
    static_assert(check_ordered<std::remove_cvref_t<call_result<Key, const item&>>>());
    return sorted_node<Upstream, by_key<Key>>(std::move(upstream), {std::move(key), order});
  }
}

template <class Less, template <class> class Standard, class T>
concept is_standard_order = std::same_as<Less, Standard<void>> || std::same_as<Less, Standard<T>>;

template <node Upstream, class Less>
auto make_sorted(Upstream upstream, Less less) {
  using item = kept_t<typename Upstream::output>;
  constexpr bool has_fast_path = ordinal_key<item> || std::same_as<item, std::string>;
  if constexpr (has_fast_path && is_standard_order<Less, std::less, item>) {
    return make_sorted_by(std::move(upstream), std::identity(), ascending);
  } else if constexpr (has_fast_path && is_standard_order<Less, std::greater, item>) {
    return make_sorted_by(std::move(upstream), std::identity(), descending);
  } else {
    static_assert(
        requires(const Less& order, const item& each) {
          { std::invoke(order, each, each) } -> std::same_as<bool>;
        },
        "numastream: sorted's comparator must take two elements and return bool: true if the first comes "
        "before the second. For a key of one element, use sorted_by");
    auto call = [less = std::move(less)](const item& a, const item& b) { return std::invoke(less, a, b); };
    return sorted_node<Upstream, decltype(call)>(std::move(upstream), std::move(call));
  }
}

}  // namespace numastream::detail
