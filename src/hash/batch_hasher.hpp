#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "hash/lane_kernel.hpp"
#include "numastream/sha256.hpp"

namespace numastream::detail {

/// Shares a batch between the SIMD kernel and OpenSSL. The kernel hashes a group of messages, one in each SIMD lane,
/// and takes as long for a few as for a full group. So each kind of message has a smallest group that is worth giving
/// to it, and smaller groups go to OpenSSL. A value above `kernel.lanes` sends all to OpenSSL.
struct batch_hasher {
  lane_kernel kernel;
  std::size_t fewest_integers = 1;
  std::size_t fewest_one_block = 1;
  std::size_t fewest_two_blocks = 1;

  /// Times the widest kernel against OpenSSL, for about 0.3 ms. Which is faster depends on the processor's SHA
  /// instructions and on how many vector units it has, and no feature flag tells that.
  static batch_hasher fastest();

  void hash_integers(const std::byte* integers, std::size_t width, std::span<digest> out) const;
  void hash_messages(std::span<const message> messages, digest* out) const;
  [[nodiscard]] std::string integer_kernel_name() const;
};

}  // namespace numastream::detail
