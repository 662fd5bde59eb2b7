#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/keys/kinds.hpp"

// A hash of all of a struct's fields suits a defaulted ==, but not one that ignores a field. C++ does not tell which it
// is, so there are two tests: one of how it is declared, and one of what it does.
namespace numastream::detail {

template <class T>
concept has_equality = requires(const T& key) { static_cast<bool>(key == key); };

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

/// A defaulted `==` is `noexcept` and `constexpr` wherever its fields allow, and a written one only if it says so.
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

[[noreturn]] void throw_equality_ignores_field(std::string_view type, std::string_view field);

/// Throws `error` if `key` still equals itself with one field cleared. A field is tried until some key has it set.
template <std::size_t Index, class Field, class T>
NUMASTREAM_INLINE inline void require_field_compared(const T& key) {
  // A cleared pointer could be followed.
  if constexpr (std::semiregular<Field> && structure_of<Field> != structure::view && !smart_pointer<Field>) {
    static constinit std::atomic<bool> is_compared{false};
    if (is_compared.load(std::memory_order_relaxed)) [[likely]]
      return;
    const auto field_of = [](const T& object) -> const Field& {
      return std::get<Index>(detail::with_fields(object, [](const auto&... fields) { return std::tie(fields...); }));
    };
    if (field_of(key) == Field()) return;
    T cleared = key;
    const_cast<Field&>(field_of(cleared)) = Field();
    if (cleared == key) throw_equality_ignores_field(type_name<T>(), field_names<T>[Index]);
    is_compared.store(true, std::memory_order_relaxed);
  }
}

/// For a struct with `==` that is about to be hashed by its fields.
template <class T>
NUMASTREAM_INLINE inline void require_all_fields_compared(const T& key) {
  if constexpr (has_addressable_fields<T> && has_equality<T> && std::copy_constructible<T>) {
    [&]<class... Fields, std::size_t... I>(type_list<Fields...>, std::index_sequence<I...>) NUMASTREAM_INLINE {
      (detail::require_field_compared<I, Fields>(key), ...);
    }(field_types<T>(), std::make_index_sequence<field_count<T>>());
  }
}

}  // namespace numastream::detail
