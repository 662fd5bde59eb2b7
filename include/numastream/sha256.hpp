#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace numastream {

/// The 32 bytes of a SHA-256 hash.
using digest = std::array<std::uint8_t, 32>;

/// The 64 lower-case hexadecimal digits of `hash`, as `sha256sum` prints them.
std::string to_hex(const digest& hash);

/// What `sha256.batch` hashes integers with on this processor: "Highway AVX2, 8 lanes" or "OpenSSL", for example.
std::string sha256_kernel();

namespace detail {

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

}  // namespace detail

/// What can be hashed: an integer of any width (its little-endian bytes), a contiguous range of bytes or characters, or
/// a C string. An array of `char` is a C string: it ends before its first NUL, if it has one.
template <class T>
concept sha256_input = detail::any_integer<T> || detail::c_string<T> || detail::byte_range<T>;

/// The type of `openssl_sha256`.
struct openssl_sha256_function {
  template <sha256_input In>
  digest operator()(const In& value) const noexcept {
    if constexpr (std::integral<In> && sizeof(In) <= 8) {
      return detail::hash_integer(static_cast<std::uint64_t>(value) & (UINT64_MAX >> (64 - (8 * sizeof(In)))),
                                  sizeof(In));
    } else {
      return detail::hash_message(detail::message_of(value));
    }
  }
};

/// The type of `sha256`.
struct sha256_function : openssl_sha256_function {
  /// Hashes `in[i]` into `out[i]`, short messages several at a time. Throws `error` if `out` is shorter than `in`.
  template <sha256_input In>
  void batch(std::span<const In> in, std::span<digest> out) const {
    detail::require_room_for_digests(in.size(), out.size());
    if constexpr (detail::any_integer<In> && (sizeof(In) == 4 || sizeof(In) == 8)) {
      detail::hash_integers(std::as_bytes(in).data(), sizeof(In), out.first(in.size()));
    } else {
      std::array<detail::message, 128> messages;
      for (std::size_t done = 0; done < in.size(); done += messages.size()) {
        const std::size_t count = std::min(messages.size(), in.size() - done);
        for (std::size_t i = 0; i < count; ++i) messages[i] = detail::message_of(in[done + i]);
        detail::hash_messages(std::span(messages).first(count), &out[done]);
      }
    }
  }
};

/// SHA-256. `map(sha256)` hashes one short message in each lane of the processor's vectors, where that beats OpenSSL.
/// It neither allocates nor locks.
inline constexpr sha256_function sha256{};

/// SHA-256 through OpenSSL alone, one message at a time. It gives the same digests as `sha256`.
inline constexpr openssl_sha256_function openssl_sha256{};

}  // namespace numastream
