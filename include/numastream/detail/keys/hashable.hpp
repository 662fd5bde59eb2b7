#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include "numastream/detail/keys/equality_check.hpp"
#include "numastream/detail/keys/ordering.hpp"

// Which types are keys for distinct and grouping, and whether their own std::hash and == are used.
namespace numastream::detail {

template <class T>
concept has_std_hash = requires(const T& key) { std::hash<T>()(key); } && has_equality<T>;

/// `year_month_day` and its like, which have no `std::hash` before C++26.
template <class T>
concept calendar_type = structure_of<T> == structure::opaque && type_name<T>().starts_with("std::chrono::");

template <class T>
concept hashed_as_bytes =
    std::has_unique_object_representations_v<T> && (structure_of<T> == structure::scalar || calendar_type<T>);

/// Calendar types with padding, such as `year_month`, whose bytes cannot be hashed. Only the year and the month are,
/// which is enough because few such dates share a month.
template <class T>
concept hashed_by_month =
    calendar_type<T> && !hashed_as_bytes<T> && requires(const T& date) { date.year(), date.month(); };

struct is_unhashable_question {
  template <class T>
  static consteval answer about() {
    if constexpr (std::is_reference_v<T>) {
      return answer::ask_its_parts;
    } else if constexpr (text_key<T> || has_std_hash<T> || hashed_as_bytes<T> || hashed_by_month<T>) {
      return answer::no;
    } else if constexpr (structure_of<T> == structure::aggregate && has_equality<T>) {
      return equality_looks_defaulted<T> ? answer::ask_its_parts : answer::yes;
    } else {
      return kind_of_key<T> == key_kind::whole ? answer::yes : answer::ask_its_parts;
    }
  }
};

template <class T>
concept hashable_by_parts = no_part_of<is_unhashable_question, T>;

template <class T>
concept has_own_hash = has_std_hash<T> && (users_class<T> || !hashable_by_parts<T>);

template <class T>
concept has_own_equality = kind_of_key<T> == key_kind::whole || has_own_hash<T> || (users_class<T> && has_equality<T>);

struct may_differ_when_equal_question {
  template <class T>
  static consteval answer about() {
    if constexpr (text_key<T> || integer_key<T>) {
      return answer::no;
    } else {
      constexpr key_kind kind = kind_of_key<T>;
      constexpr bool goes_by_parts = kind == key_kind::parts || kind == key_kind::choice || kind == key_kind::sequence;
      return goes_by_parts && !has_own_hash<T> && !has_own_order<T> ? answer::ask_its_parts : answer::yes;
    }
  }
};

/// Equal keys cannot be told apart, unlike 0.0 and -0.0, and the library's own order sorts different ones.
template <class T>
concept equal_means_identical = !any_part<may_differ_when_equal_question, T>();

template <class T>
consteval bool check_hashable() {
  static_assert(!any_part<is_unhashable_question, T>(),
                "numastream: this key, or a part of it, has private fields, a base class or an operator== of its own, "
                "so it needs both operator== and a specialisation of std::hash. A struct with public fields needs "
                "neither, and may have `bool operator==(const T&) const = default;`");
  return true;
}

}  // namespace numastream::detail
