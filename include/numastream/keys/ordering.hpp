#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "numastream/keys/kinds.hpp"
#include "numastream/support/inline.hpp"

namespace numastream {

/// The direction of a sort. Equal elements keep their order, and NaN comes last, in both.
enum class sort_order : std::uint8_t { ascending, descending };
inline constexpr sort_order ascending = sort_order::ascending;
inline constexpr sort_order descending = sort_order::descending;

namespace detail {

template <class T>
consteval bool check_ordered() {
  if constexpr (composite_key<T>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (check_ordered<part_of<T, I>>() && ...);
    }(part_indices<T>());
  } else {
    static_assert(
        requires(const T& key) { static_cast<bool>(key < key); },
        "numastream: this type has no operator<, so it has no order. Define one, or name a key, as in "
        "sorted_by(&type::field) or min_by(&type::field)");
    return true;
  }
}

/// True if key `a` sorts before key `b`. Their types may differ as a view does from its kept form.
template <class A, class B>
NUMASTREAM_INLINE inline bool sorts_before(const A& a, const B& b, sort_order order = ascending) {
  if constexpr (composite_key<A>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      bool before = false;
      static_cast<void>((((before = detail::sorts_before(std::get<I>(a), std::get<I>(b), order)) ||
                          detail::sorts_before(std::get<I>(b), std::get<I>(a), order)) ||
                         ...));
      return before;
    }(part_indices<A>());
  } else if constexpr (std::floating_point<A>) {
    return !(order == ascending ? a >= b : a <= b) && __builtin_isnan(a) == 0;
  } else if constexpr (text_key<A>) {
    return order == ascending ? detail::as_text(a) < detail::as_text(b) : detail::as_text(b) < detail::as_text(a);
  } else {
    return static_cast<bool>(order == ascending ? a < b : b < a);
  }
}

}  // namespace detail
}  // namespace numastream
