#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <ranges>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/keys/kinds.hpp"
#include "numastream/sort_order.hpp"

namespace numastream::detail {

template <class T>
concept has_own_order =
    (kind_of_key<T> == key_kind::whole || users_class<T>) && requires(const T& key) { static_cast<bool>(key < key); };

/// A type whose own `<=>` can answer "unordered", as it does when it meets a NaN.
template <class T>
concept has_partial_order = has_own_order<T> && requires(const T& key) {
  { key <=> key } -> std::same_as<std::partial_ordering>;
};

struct is_unordered_question {
  template <class T>
  static consteval answer about() {
    if constexpr (std::is_reference_v<T>) {
      return answer::ask_its_parts;
    } else if constexpr (text_key<T> || std::floating_point<T> || has_own_order<T>) {
      return answer::no;
    } else {
      constexpr key_kind kind = kind_of_key<T>;
      return kind == key_kind::whole || kind == key_kind::hash_set ? answer::yes : answer::ask_its_parts;
    }
  }
};

template <class T>
consteval bool check_ordered() {
  static_assert(!any_part<is_unordered_question, T>(),
                "numastream: this type, or a part of it, has no operator<, so it has no order. Define one, or name a "
                "key, as in sorted_by(&type::field) or min_by(&type::field)");
  return true;
}

template <class A, class B>
NUMASTREAM_INLINE inline int compare_keys(const A& a, const B& b, sort_order order);

/// True if key `a` sorts before key `b`. One may be a view, such as of a string, and the other its owning form.
template <class A, class B>
NUMASTREAM_INLINE inline bool sorts_before(const A& a, const B& b, sort_order order = ascending) {
  if constexpr (std::floating_point<A>) {
    return !(order == ascending ? a >= b : a <= b) && __builtin_isnan(a) == 0;
  } else if constexpr (has_own_order<A> && !has_partial_order<A>) {
    return static_cast<bool>(order == ascending ? a < b : b < a);
  } else {
    return detail::compare_keys(a, b, order) < 0;
  }
}

template <class T>
NUMASTREAM_INLINE inline int compare_by_less(const T& a, const T& b, sort_order order) {
  const int sign = order == ascending ? 1 : -1;
  return a < b ? -sign : (b < a ? sign : 0);
}

// Not forced inline, since a recursive type calls it again.
template <class A, class B>
int compare_sequences(const A& a, const B& b, sort_order order) {
  auto first = std::ranges::begin(a);
  auto second = std::ranges::begin(b);
  for (; first != std::ranges::end(a) && second != std::ranges::end(b); ++first, ++second) {
    if (const int found = detail::compare_keys(*first, *second, order); found != 0) return found;
  }
  return compare_by_less(first != std::ranges::end(a), second != std::ranges::end(b), order);
}

template <class A, class B>
NUMASTREAM_INLINE inline int compare_parts(const A& a, const B& b, sort_order order) {
  if constexpr (kind_of_key<A> == key_kind::parts) {
    return detail::with_parts_of_both(a, b, [order](const auto&... own) NUMASTREAM_INLINE {
      return [&, order](const auto&... other) NUMASTREAM_INLINE {
        int found = 0;
        static_cast<void>((((found = detail::compare_keys(own, other, order)) != 0) || ...));
        return found;
      };
    });
  } else if constexpr (kind_of_key<A> == key_kind::choice) {
    const int by_index = compare_by_less(detail::index_of_choice(a), detail::index_of_choice(b), order);
    const auto compare = [order](const auto& own, const auto& other) { return compare_keys(own, other, order); };
    return by_index != 0 ? by_index : detail::with_chosen(compare, a, b);
  } else {
    return detail::compare_sequences(a, b, order);
  }
}

/// Negative if key `a` sorts before key `b`, positive if after, and otherwise zero.
template <class A, class B>
NUMASTREAM_INLINE inline int compare_keys(const A& a, const B& b, sort_order order) {
  if constexpr (text_key<A>) {
    return order == ascending ? as_text(a).compare(as_text(b)) : as_text(b).compare(as_text(a));
  } else if constexpr (std::floating_point<A>) {
    return detail::sorts_before(a, b, order) ? -1 : (detail::sorts_before(b, a, order) ? 1 : 0);
  } else if constexpr (has_partial_order<A>) {
    if (const int found = detail::compare_by_less(a, b, order); found != 0) return found;
    const bool a_has_nan = std::is_neq(a <=> a);  // NOLINT(misc-redundant-expression)
    const bool b_has_nan = std::is_neq(b <=> b);  // NOLINT(misc-redundant-expression)
    if constexpr (no_part_of<is_unordered_question, A>) {
      if (a_has_nan && b_has_nan) return detail::compare_parts(a, b, order);
    }
    return compare_by_less(a_has_nan, b_has_nan, ascending);
  } else if constexpr (has_own_order<A>) {
    return detail::compare_by_less(a, b, order);
  } else {
    return detail::compare_parts(a, b, order);
  }
}

}  // namespace numastream::detail
