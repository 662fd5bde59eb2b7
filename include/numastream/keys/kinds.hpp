#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace numastream::detail {

/// Keys that compare by their characters. A C string is one, since nobody means its address.
template <class T>
concept text_key = std::same_as<T, std::string> || std::same_as<T, std::string_view> ||
                   std::same_as<std::decay_t<T>, const char*> || std::same_as<std::decay_t<T>, char*>;

/// Keys that are one machine word. No two of them have the same hash.
template <class T>
concept integer_key = (std::integral<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t);

/// A field such as `char symbol[4]` may be full, with no NUL.
template <text_key T>
constexpr std::string_view as_text(const T& key) {
  if constexpr (std::is_array_v<T>) {
    const std::string_view field(key, std::extent_v<T>);
    return field.substr(0, field.find('\0'));
  } else {
    return key;
  }
}

/// The key in the type that it is stored in.
template <class Stored, class Found>
Stored stored_key(Found&& key) {
  if constexpr (std::is_array_v<std::remove_reference_t<Found>>) {
    return Stored(detail::as_text(key));
  } else {
    return Stored(std::forward<Found>(key));
  }
}

template <class T>
inline constexpr bool is_composite = false;
template <class A, class B>
inline constexpr bool is_composite<std::pair<A, B>> = true;
template <class... Ts>
inline constexpr bool is_composite<std::tuple<Ts...>> = true;

/// Keys that compare part by part.
template <class T>
concept composite_key = is_composite<T>;

template <composite_key T, std::size_t I>
using part_of = std::remove_cvref_t<std::tuple_element_t<I, T>>;

template <composite_key T>
using part_indices = std::make_index_sequence<std::tuple_size_v<T>>;

}  // namespace numastream::detail
