#pragma once

// The bytes that SHA-256 sees of a value, and the compiled functions that hash them.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

#include "numastream/digest.hpp"

namespace numastream::detail {

using message = std::span<const std::byte>;

template <class T, class... Types>
concept same_as_any = (std::same_as<std::remove_cv_t<T>, Types> || ...);

#ifdef __SIZEOF_INT128__
template <class T>
concept any_integer = std::integral<T> || same_as_any<T, __int128_t, __uint128_t>;
#else
template <class T>
concept any_integer = std::integral<T>;
#endif

template <class T>
concept c_string =
    std::is_pointer_v<std::decay_t<T>> && same_as_any<std::remove_pointer_t<std::decay_t<T>>, char, char8_t>;

template <class T>
concept byte_range =
    std::ranges::contiguous_range<const T> && std::ranges::sized_range<const T> &&
    same_as_any<std::ranges::range_value_t<const T>, char, signed char, unsigned char, char8_t, std::byte>;

template <class T>
message message_of(const T& value) {
  if constexpr (any_integer<T>) {
    return std::as_bytes(std::span(&value, 1));
  } else if constexpr (c_string<T> && std::is_array_v<T>) {
    return std::as_bytes(std::span(std::begin(value), std::find(std::begin(value), std::end(value), 0)));
  } else if constexpr (c_string<T>) {
    return message_of(std::basic_string_view(value));
  } else {
    return std::as_bytes(std::span(std::ranges::data(value), std::ranges::size(value)));
  }
}

digest hash_message(message bytes) noexcept;
/// `value` has no bit set beyond its first `width` bytes.
digest hash_integer(std::uint64_t value, std::size_t width) noexcept;
void require_room_for_digests(std::size_t messages, std::size_t digests);
/// `integers` holds one message of `width` bytes, 4 or 8, for each digest.
void hash_integers(const std::byte* integers, std::size_t width, std::span<digest> out);
void hash_messages(std::span<const message> messages, digest* out);

}  // namespace numastream::detail
