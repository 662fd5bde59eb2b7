#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include "numastream/keys/kinds.hpp"

// Which types are keys for distinct and grouping, and whether their own std::hash and == are used.
namespace numastream::detail {

template <class T>
concept has_equality = requires(const T& key) { static_cast<bool>(key == key); };

template <class T>
concept has_std_hash = requires(const T& key) { std::hash<T>()(key); } && has_equality<T>;

/// The calendar types, such as `year_month_day`, have no `std::hash` before C++26.
template <class T>
concept hashed_as_bytes = kind_of_key<T> == key_kind::whole && std::has_unique_object_representations_v<T> &&
                          (structure_of<T> == structure::scalar || type_name<T>().starts_with("std::chrono::"));

template <class Field>
struct one_field {
  bool operator==(const one_field&) const = default;
  Field field;
};

template <class T, bool Compares>
constexpr bool make_default() {
  const T value{};
  if constexpr (Compares) return value == value;  // NOLINT(misc-redundant-expression)
  return true;
}

template <class T, bool Compares>
concept makes_constant = requires { T{}; } && requires { typename std::bool_constant<make_default<T, Compares>()>; };

template <class T>
concept compares_without_throwing = requires(const T& key) {
  { key == key } noexcept;
};

/// A hash of all fields suits a defaulted `==`, but not one that, say, ignores a field. C++ does not tell which it is.
/// But a defaulted one is `noexcept` and `constexpr` wherever its fields allow, and a written one only if it says so.
template <class T>
concept equality_looks_defaulted = []<class... Fields>(type_list<Fields...>) {
  if constexpr (!(has_equality<one_field<Fields>> && ...)) {
    return false;
  } else if constexpr ((compares_without_throwing<one_field<Fields>> && ...) && !compares_without_throwing<T>) {
    return false;
  } else if constexpr ((makes_constant<one_field<Fields>, true> && ...) && makes_constant<T, false>) {
    return makes_constant<T, true>;
  } else {
    return true;
  }
}(parts_of<T>());

struct is_unhashable_question {
  template <class T>
  static consteval answer about() {
    if constexpr (std::is_reference_v<T>) {
      return answer::ask_its_parts;
    } else if constexpr (text_key<T> || has_std_hash<T> || hashed_as_bytes<T>) {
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

template <class T>
consteval bool check_hashable() {
  static_assert(!any_part<is_unhashable_question, T>(),
                "numastream: this key, or a part of it, has private fields, a base class or an operator== of its own, "
                "so it needs both operator== and a specialisation of std::hash. A struct with public fields needs "
                "neither, and may have `bool operator==(const T&) const = default;`");
  return true;
}

}  // namespace numastream::detail
