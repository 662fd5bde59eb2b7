#pragma once

// Clang has no __builtin_clear_padding. But its __builtin_dump_struct shows a function every field, even a private one.
#if !__has_builtin(__builtin_clear_padding)

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <tuple>
#include <type_traits>
#include <vector>

#include "numastream/detail/types/fields.hpp"

namespace numastream::detail {

using bit_mask = std::vector<unsigned char>;

/// The bytes of a `T`, with those bits set that hold its value.
template <class T>
const bit_mask& value_mask();

/// Marks the fields of one object in a mask. It is called as `printf` would be, with a field as its last argument:
/// a number as itself, a bit-field as a copy, and an array or a class as a pointer to it.
struct field_marker {
  template <class... Arguments>
  void operator()(const Arguments&... arguments) {
    const auto& last = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
    using type = std::remove_cvref_t<decltype(last)>;
    if (mark(&last)) return;
    if constexpr (std::is_pointer_v<type> && requires { sizeof(*last); }) {
      mark(last);
    } else if constexpr (std::integral<type> || std::is_enum_v<type>) {
      has_bit_fields = true;
      a_bit_field_is_set |= last != type();
    }
  }

  template <class Field>
  bool mark(const volatile Field* field) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(field) - reinterpret_cast<std::uintptr_t>(object);
    if (offset >= mask.size()) return false;
    if (!std::is_empty_v<Field>) {
      for (std::size_t i = 0; i < sizeof(Field); ++i) mask[offset + i] |= value_mask<Field>()[i];
    }
    return true;
  }

  const void* object;
  bit_mask& mask;
  bool has_bit_fields = false;
  bool a_bit_field_is_set = false;
};

template <class T>
bit_mask mask_of_class() {
  const auto zeros = std::make_unique<unconstructed<T>>();
  auto* const bytes = reinterpret_cast<unsigned char*>(std::addressof(zeros->object));
  std::memset(bytes, 0, sizeof(T));
  bit_mask mask(sizeof(T));
  const auto mark_fields = [&] {
    field_marker marker{.object = bytes, .mask = mask};
    __builtin_dump_struct(std::addressof(zeros->object), marker);
    return marker;
  };
  if (!mark_fields().has_bit_fields) return mask;
  // A bit-field has no address, so each bit that is left is tried in turn.
  for (std::size_t i = 0; i < sizeof(T); bytes[i++] = 0) {
    for (unsigned bit = 0; bit < 8 && mask[i] != 0xff; ++bit) {
      bytes[i] = static_cast<unsigned char>(1U << bit);
      if (mark_fields().a_bit_field_is_set) mask[i] |= bytes[i];
    }
  }
  return mask;
}

template <class T>
const bit_mask& value_mask() {
  static const bit_mask mask = [] {
    bit_mask made(sizeof(T), 0xff);
    if constexpr (std::is_array_v<T>) {
      const bit_mask& item = value_mask<std::remove_cv_t<std::remove_extent_t<T>>>();
      for (std::size_t i = 0; i < sizeof(T); ++i) made[i] = item[i % item.size()];
    } else if constexpr ((std::is_class_v<T> || std::is_union_v<T>) && std::is_trivially_destructible_v<T> &&
                         !std::is_abstract_v<T>) {
      made = mask_of_class<T>();
    } else if constexpr (std::same_as<T, long double>) {
      if (std::numeric_limits<T>::digits == 64) std::fill(made.begin() + 10, made.end(), 0);  // x87 uses 80 bits.
    }
    return made;
  }();
  return mask;
}

}  // namespace numastream::detail

#endif
