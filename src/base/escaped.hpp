#pragma once

#include <string>
#include <string_view>

namespace numastream::detail {

/// Writes control characters as `\xNN`, so that input which is quoted in a message cannot steer the terminal.
inline std::string escaped(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= ' ' && byte != 0x7f) {
      shown += letter;
    } else {
      shown += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
  }
  return shown;
}

}  // namespace numastream::detail
