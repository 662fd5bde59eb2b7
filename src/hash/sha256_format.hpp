#pragma once

// The constants and the padding of SHA-256 (FIPS 180-4).

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "numastream/sha256.hpp"

namespace numastream::detail {

static_assert(std::endian::native == std::endian::little, "integers are hashed as they lie in memory");

inline constexpr std::size_t block_bytes = 64;
inline constexpr std::size_t block_words = 16;

inline constexpr std::array<std::uint32_t, 8> initial_state{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                                            0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

inline constexpr std::array<std::uint32_t, 64> round_constants{
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

/// How many blocks a message fills, with the marker byte and the 8-byte length that follow it.
constexpr std::size_t padded_blocks(std::size_t bytes) { return ((bytes + 8) / block_bytes) + 1; }

/// Writes the blocks of a message that pads to `Blocks` of them, `stride` bytes apart.
template <std::size_t Blocks>
  requires(Blocks == 1 || Blocks == 2)
[[gnu::always_inline]] inline void pad(message bytes, std::byte* out, std::size_t stride = block_bytes) {
  const std::uint64_t big_endian_bits = __builtin_bswap64(bytes.size() * 8);
  std::byte* const last = out + ((Blocks - 1) * stride);
  std::memset(out, 0, block_bytes);
  if (Blocks > 1) std::memset(last, 0, block_bytes);
  if (Blocks > 1 && bytes.size() >= block_bytes) {
    std::memcpy(out, bytes.data(), block_bytes);
    bytes = bytes.subspan(block_bytes);
    out = last;
  }
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  out[bytes.size()] = std::byte{0x80};
  std::memcpy(last + block_bytes - sizeof big_endian_bits, &big_endian_bits, sizeof big_endian_bits);
}

}  // namespace numastream::detail
