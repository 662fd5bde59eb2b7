#pragma once

// OpenSSL's current interface allocates and locks for each hash. The older one, on the same assembly, does neither.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hash/sha256_format.hpp"

namespace numastream::detail {

// OpenSSL and our callers load 16 bytes at a time. Such a load waits for any narrower stores that it covers, and that
// keeps one hash from overlapping the next.
using four_words [[gnu::vector_size(16)]] = std::uint32_t;
using two_longs [[gnu::vector_size(16)]] = std::uint64_t;

/// Hashes blocks that are already padded, which spares OpenSSL's buffering and wiping.
template <std::size_t Blocks>
inline void hash_padded_with_openssl(const std::byte* blocks, std::size_t stride, digest& out) {
  SHA256_CTX context;
  std::memcpy(context.h, initial_state.data(), sizeof context.h);
  for (std::size_t i = 0; i < Blocks; ++i) {
    SHA256_Transform(&context, reinterpret_cast<const unsigned char*>(blocks + (i * stride)));
  }
  for (std::size_t half = 0; half < 2; ++half) {
    four_words x;
    std::memcpy(&x, &context.h[4 * half], sizeof x);
    x = (x << 16) | (x >> 16);
    x = ((x & 0x00ff00ff) << 8) | ((x >> 8) & 0x00ff00ff);
    std::memcpy(&out[half * sizeof x], &x, sizeof x);
  }
}

[[gnu::always_inline]] inline void hash_integer_with_openssl(std::uint64_t value, std::size_t width, digest& out) {
  constexpr std::uint64_t marker = 0x80;
  const two_longs start = width == 8 ? two_longs{value, marker} : two_longs{value | (marker << (8 * width)), 0};
  const std::array<two_longs, 4> block{start, {}, {}, two_longs{0, __builtin_bswap64(8 * width)}};
  hash_padded_with_openssl<1>(reinterpret_cast<const std::byte*>(block.data()), block_bytes, out);
}

inline void hash_with_openssl(message bytes, digest& out) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(out.data(), &context);
}

}  // namespace numastream::detail
