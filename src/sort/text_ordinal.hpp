#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace numastream::detail {

inline constexpr std::size_t text_ordinal_bytes = 7;
/// The last byte of an ordinal whose text has more bytes than it holds.
inline constexpr std::size_t text_goes_on = text_ordinal_bytes + 1;

/// A text's first seven bytes, big-endian, and then how many it has, so that "a" sorts before "a\0".
inline std::uint64_t text_ordinal(std::string_view text) noexcept {
  std::uint64_t bytes = 0;
  if (text.size() >= sizeof bytes) {
    std::memcpy(&bytes, text.data(), sizeof bytes);
  } else {
    std::copy(text.begin(), text.end(), reinterpret_cast<char*>(&bytes));
  }
  return (__builtin_bswap64(bytes) & ~std::uint64_t{0xff}) | std::min(text.size(), text_goes_on);
}

}  // namespace numastream::detail
