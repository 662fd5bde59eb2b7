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

inline void hash_with_openssl(message bytes, digest& out) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(out.data(), &context);
}

}  // namespace numastream::detail
