#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace numastream {

/// The 32 bytes of a SHA-256 hash.
using digest = std::array<std::uint8_t, 32>;

/// The 64 lower-case hexadecimal digits of `hash`, as `sha256sum` prints them.
std::string to_hex(const digest& hash);

}  // namespace numastream
