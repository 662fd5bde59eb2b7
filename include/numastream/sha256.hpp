#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "numastream/detail/hash/message.hpp"
#include "numastream/digest.hpp"

namespace numastream {

/// What `sha256.batch` hashes integers with on this processor: "Highway AVX2, 8 lanes" or "OpenSSL", for example.
std::string sha256_kernel();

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
