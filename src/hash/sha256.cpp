#include "numastream/sha256.hpp"

#include <array>
#include <string>
#include <string_view>

#include "hash/batch_hasher.hpp"
#include "hash/openssl.hpp"
#include "hash/sha256_format.hpp"
#include "machine/fork_guard.hpp"
#include "numastream/error.hpp"

namespace numastream {
namespace detail {
namespace {

const batch_hasher& chosen_hasher() {
  static constinit std::atomic<batch_hasher*> hasher{nullptr};
  return made_once(hasher, batch_hasher::fastest);
}

template <std::size_t Blocks>
void pad_and_hash(message bytes, digest& out) {
  alignas(block_bytes) std::array<std::byte, Blocks * block_bytes> blocks;
  pad<Blocks>(bytes, blocks.data());
  hash_padded_with_openssl<Blocks>(blocks.data(), block_bytes, out);
}

}  // namespace

digest hash_message(message bytes) noexcept {
  digest out;
  if (const std::size_t blocks = padded_blocks(bytes.size()); blocks == 1) {
    pad_and_hash<1>(bytes, out);
  } else if (blocks == 2) {
    pad_and_hash<2>(bytes, out);
  } else {
    hash_with_openssl(bytes, out);
  }
  return out;
}

digest hash_integer(std::uint64_t value, std::size_t width) noexcept {
  digest out;
  hash_integer_with_openssl(value, width, out);
  return out;
}

void require_room_for_digests(std::size_t messages, std::size_t digests) {
  if (digests < messages) {
    throw error("sha256.batch needs room for " + std::to_string(messages) + " digests, but was given room for " +
                std::to_string(digests));
  }
}

void hash_integers(const std::byte* integers, std::size_t width, std::span<digest> out) {
  chosen_hasher().hash_integers(integers, width, out);
}

void hash_messages(std::span<const message> messages, digest* out) { chosen_hasher().hash_messages(messages, out); }

}  // namespace detail

std::string to_hex(const digest& hash) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text(2 * hash.size(), '0');
  for (std::size_t i = 0; i < hash.size(); ++i) {
    text[2 * i] = digits[hash[i] / 16];
    text[(2 * i) + 1] = digits[hash[i] % 16];
  }
  return text;
}

std::string sha256_kernel() { return detail::chosen_hasher().integer_kernel_name(); }

}  // namespace numastream
