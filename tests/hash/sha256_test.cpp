#include "numastream/sha256.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <openssl/evp.h>

#include <algorithm>
#include <list>
#include <numeric>
#include <random>
#include <vector>

#include "hash/batch_hasher.hpp"
#include "numastream/error.hpp"
#include "support/sanitizers.hpp"

namespace {

namespace ns = numastream;
using ns::detail::batch_hasher;
using ns::detail::max_lanes;
using ns::detail::message;

ns::digest reference(message bytes) {
  ns::digest out{};
  EXPECT_EQ(EVP_Digest(bytes.data(), bytes.size(), out.data(), nullptr, EVP_sha256(), nullptr), 1);
  return out;
}

std::vector<std::byte> random_bytes(std::size_t size) {
  std::mt19937 random(size);
  std::vector<std::byte> bytes(size);
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
  return bytes;
}

/// Every kernel that this processor can run, forced on for groups of any size, then the real choice, then OpenSSL
/// alone.
std::vector<batch_hasher> all_hashers() {
  std::vector<batch_hasher> hashers;
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left & -left);
    hashers.push_back({ns::detail::widest_lane_kernel()});
  }
  hwy::SetSupportedTargetsForTest(0);
  hashers.push_back(batch_hasher::fastest());
  hashers.push_back({});
  return hashers;
}

constexpr ns::digest untouched{1, 2, 3};

/// `hash` fills one digest for each message, and must leave the one after them alone.
void expect_digests(const std::vector<message>& messages, auto hash) {
  std::vector<ns::digest> expected(messages.size() + 1, untouched);
  std::ranges::transform(messages, expected.begin(), reference);
  static const auto hashers = all_hashers();
  for (const batch_hasher& hasher : hashers) {
    std::vector<ns::digest> out(expected.size(), untouched);
    hash(hasher, std::span(out).first(messages.size()));
    ASSERT_EQ(out, expected) << hasher.integer_kernel_name() << ", " << messages.size() << " messages";
  }
}

void expect_message_digests(const std::vector<message>& messages) {
  expect_digests(messages, [&](const batch_hasher& hasher, auto out) { hasher.hash_messages(messages, out.data()); });
}

std::vector<message> cut(const std::vector<std::byte>& bytes, std::size_t count, std::size_t length) {
  std::vector<message> messages(count);
  for (std::size_t i = 0; i < count; ++i) messages[i] = message(bytes).subspan(i * length, length);
  return messages;
}

template <class T>
std::vector<ns::digest> batch(const std::vector<T>& values) {
  std::vector<ns::digest> out(values.size());
  ns::sha256.batch(std::span(values), std::span(out));
  return out;
}

template <class T>
std::string xor_of_digests(const std::vector<T>& values) {
  ns::digest total{};
  for (const ns::digest& hash : batch(values)) std::ranges::transform(total, hash, total.begin(), std::bit_xor{});
  return ns::to_hex(total);
}

TEST(sha256, the_tests_reach_each_vector_width_of_this_processor) {
  std::vector<std::string> names;
  for (const batch_hasher& hasher : all_hashers()) names.push_back(hasher.integer_kernel_name());
  EXPECT_THAT(names, testing::Contains(ns::sha256_kernel()));
#if HWY_ARCH_X86
  const std::int64_t supported = hwy::SupportedTargets();
  EXPECT_EQ(std::ranges::count(names, "Highway SSE4, 4 lanes") > 0, (supported & HWY_SSE4) != 0);
  EXPECT_EQ(std::ranges::count(names, "Highway AVX2, 8 lanes") > 0, (supported & HWY_AVX2) != 0);
  EXPECT_EQ(std::ranges::count(names, "Highway AVX3, 16 lanes") > 0, (supported & HWY_AVX3) != 0);
#endif
}

TEST(sha256, every_target_agrees_with_openssl_at_every_length_and_batch_remainder) {
  for (std::size_t length = 0; length <= 200; ++length) {
    SCOPED_TRACE(length);
    const std::size_t step = support::sanitized ? 11 : 1;
    for (std::size_t count = length % step; count <= (2 * max_lanes) + 1; count += step) {
      const auto bytes = random_bytes(count * length);
      ASSERT_NO_FATAL_FAILURE(expect_message_digests(cut(bytes, count, length)));
    }
  }
}

TEST(sha256, every_target_agrees_with_openssl_on_integers_at_every_batch_remainder) {
  for (const std::size_t width : {4, 8}) {
    for (std::size_t count = 0; count <= 3 * max_lanes; ++count) {
      const auto bytes = random_bytes(count * width);
      expect_digests(cut(bytes, count, width),
                     [&](const batch_hasher& hasher, auto out) { hasher.hash_integers(bytes.data(), width, out); });
    }
  }
}

TEST(sha256, mixed_lengths_keep_their_order) {
  const auto bytes = random_bytes(400);
  std::mt19937 random(1);
  std::vector<message> messages(1000);
  std::ranges::generate(messages, [&] { return message(bytes).subspan(random() % 200, random() % 200); });
  expect_message_digests(messages);
}

TEST(sha256, single_messages_agree_with_openssl) {
  for (std::size_t length = 0; length <= 100'000; length += length < 200 ? 1 : 9973) {
    const auto bytes = random_bytes(length);
    ASSERT_EQ(ns::sha256(bytes), reference(bytes)) << length;
    ASSERT_EQ(ns::openssl_sha256(bytes), reference(bytes)) << length;
  }
}

TEST(sha256, matches_known_xors_of_consecutive_integers) {
  std::vector<std::uint64_t> values(1000);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(ns::to_hex(ns::sha256(values[0])), "7c9fa136d4413fa6173637e883b6998d32e1d675f88cddff9dcbcf331820f4b8");
  EXPECT_EQ(xor_of_digests(values), "12e549a8be0b667afe9691db6cbe2d9364c3a174831b4705d6197a8e8a1af38c");
  for (auto& value : values) value = __builtin_bswap64(value);
  EXPECT_EQ(ns::to_hex(ns::sha256(values[0])), "cd2662154e6d76b2b2b92e70c0cac3ccf534f9b74eb5b89819ec509083d00a50");
  EXPECT_EQ(xor_of_digests(values), "aa4b653621d93067300a017b19bf955243fc27b60cffb7dd48296a388ddab7b4");
}

template <class... T>
void expect_each_hashes_as(std::string_view bytes, const T&... values) {
  const ns::digest expected = reference(std::as_bytes(std::span(bytes)));
  for (const ns::digest& single : {ns::sha256(values)...}) EXPECT_EQ(single, expected);
  for (const auto& many : {batch(std::vector<T>(300, values))...}) EXPECT_EQ(many, std::vector(300, expected));
}

TEST(sha256, integers_are_hashed_as_little_endian_bytes_of_their_own_width) {
  expect_each_hashes_as("\xfe", std::int8_t{-2}, std::uint8_t{254});
  expect_each_hashes_as("\xfe\xff", std::int16_t{-2}, std::uint16_t{0xfffe});
  expect_each_hashes_as("\x04\x03\x02\x01", 0x01020304, 0x01020304U);
  expect_each_hashes_as("\xfe\xff\xff\xff\xff\xff\xff\xff", -2L, -2LL, ~1UL);
  expect_each_hashes_as("\xfe" + std::string(15, '\xff'), __int128_t{-2}, ~__uint128_t{1});
}

TEST(sha256, text_and_bytes_hash_alike_without_a_terminator) {
  const std::array<std::uint8_t, 3> bytes{'a', 'b', 'c'};
  expect_each_hashes_as("abc", std::string("abc"), std::string_view("abc"), +"abc", +u8"abc", bytes, std::span(bytes),
                        std::vector<char>{'a', 'b', 'c'});
  expect_each_hashes_as({"a\0b", 3}, std::string("a\0b", 3));
  expect_each_hashes_as("", std::string_view(), +"");
  const char unterminated[] = {'a', 'b', 'c'};
  EXPECT_EQ(ns::sha256(unterminated), ns::sha256("abc"));
  EXPECT_EQ(ns::to_hex(ns::sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(sha256, a_batch_refuses_too_little_room) {
  const std::vector<int> values(3);
  std::vector<ns::digest> out(2);
  EXPECT_THROW(ns::sha256.batch(std::span(values), std::span(out)), ns::error);
}

static_assert(!ns::sha256_input<double> && !ns::sha256_input<int*> && !ns::sha256_input<std::vector<int>> &&
              !ns::sha256_input<std::list<char>>);

}  // namespace
