#include "files/packing.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "files/malformed.hpp"

namespace numastream::detail {
namespace {

/// Packs `make(0)` to `make(count - 1)`, checks that every bit comes back, and returns the bits per element.
template <class T, class Make>
double packed_bits(std::size_t count, Make make) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>(make(i));
  std::vector<std::byte> packed;
  pack_block(element_type_of<T>, std::as_bytes(std::span(values)), packed);
  segment_words words;
  for (std::size_t first = 0; first < count; first += segment_length) {
    const std::size_t length = unpack_segment(element_type_of<T>, packed, count, first / segment_length, words);
    EXPECT_EQ(length, std::min(segment_length, count - first));
    EXPECT_EQ(std::memcmp(words.data(), &values[first], length * sizeof(T)), 0) << "from " << first << " of " << count;
  }
  return static_cast<double>(packed.size()) * 8 / static_cast<double>(count);
}

TEST(packing, every_width_and_remainder_on_every_instruction_set) {
  std::mt19937_64 random(1);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (unsigned width = 1; width <= 64; ++width) {
      const auto field = [&, base = 0 - (random() >> 2)](std::size_t) { return base + (random() >> (64 - width)); };
      for (std::size_t count = 1; count < 20; ++count) packed_bits<std::uint64_t>(count, field);
      EXPECT_LT(packed_bits<std::uint64_t>(4099, field), width + 0.3) << hwy::TargetName(target);
      packed_bits<std::int32_t>(77, field);
      packed_bits<std::uint16_t>(77, field);
      packed_bits<std::int8_t>(77, field);
      packed_bits<double>(77, [&](std::size_t i) { return static_cast<std::int64_t>(field(i) >> 20) / -100.0; });
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(packing, each_scheme_finds_its_kind_of_column) {
  std::mt19937_64 random(2);
  constexpr std::size_t count = 32768;
  std::uint64_t clock = 1'700'000'000'000;
  EXPECT_LT(packed_bits<std::int64_t>(count, [](std::size_t) { return -7; }), 0.05);
  EXPECT_LT(packed_bits<std::int64_t>(count, [](std::size_t i) { return 5 * i; }), 0.1);
  EXPECT_LT(packed_bits<std::int64_t>(count, [&](std::size_t) { return (clock += random() % 16) * 1'000'000; }), 4.2);
  EXPECT_LT(packed_bits<std::int64_t>(count, [&](std::size_t) { return random() % 100 ? 0 : random() % 999; }), 0.3);
  EXPECT_LT(packed_bits<std::int64_t>(count, [](std::size_t i) { return i / 100 * 7919 % 1009; }), 0.3);
  EXPECT_LT(packed_bits<double>(count, [&](std::size_t) { return random() % 65536 / 100.0; }), 16.2);
  EXPECT_LT(packed_bits<double>(count, [&](std::size_t) { return random() % 65536 * 0.01; }), 17.2);
  EXPECT_LT(packed_bits<std::int64_t>(count, [&](std::size_t i) { return i % 50 ? random() % 256 : INT64_MIN; }), 8.5);
  EXPECT_LT(packed_bits<std::int64_t>(count, [&](std::size_t i) { return clock += i % 300 ? random() % 4 : 1 << 30; }),
            2.5);
  EXPECT_LT(packed_bits<float>(count, [&](std::size_t) { return random() % 1024 / 10.0; }), 10.2);
  EXPECT_LT(packed_bits<double>(count, [&](std::size_t i) { return i % 99 ? random() % 256 / 10.0 : NAN; }), 9);
}

TEST(packing, extremes_keep_their_bits) {
  using limits = std::numeric_limits<double>;
  const std::array specials{-0.0,          limits::infinity(), -limits::infinity(), limits::denorm_min(),
                            limits::max(), std::nan("77"),     0x1p51 + 0.5,        -0x1p63};
  const auto mixed = [&](std::size_t i) { return i % 7 == 0 ? specials[i / 7 % specials.size()] : i / 10.0; };
  packed_bits<double>(5000, mixed);
  packed_bits<float>(5000, mixed);
  packed_bits<std::int64_t>(5000, [](std::size_t i) { return i % 2 ? INT64_MIN : INT64_MAX; });
  packed_bits<std::uint64_t>(5000, [](std::size_t i) { return i << 62; });
}

TEST(packing, random_mixtures_come_back) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 500; ++round) {
    const std::uint64_t repeats = 1 + random() % 50, shift = random() % 64, factor = 1 + random() % 3 * 499;
    std::uint64_t value = random(), step = 0;
    const auto walk = [&](std::size_t) {
      if (random() % repeats == 0) step = random() % 2 * (random() >> shift) * factor;
      return round % 2 ? value += step : step;
    };
    packed_bits<std::uint64_t>(1 + random() % 3000, walk);
    packed_bits<std::int16_t>(1 + random() % 3000, walk);
  }
}

TEST(packing, malformed_segments_are_refused) {
  const auto unpack = [](std::vector<std::uint8_t> segment) {
    segment.insert(segment.begin(), {4, 0, 0, 0});
    segment.resize(segment.size() + packed_padding);
    segment_words words;
    return unpack_segment(element_type_of<std::int64_t>, std::as_bytes(std::span(segment)), 10, 0, words);
  };
  EXPECT_EQ(unpack({67, 1, 0, 20, 0, 0}), 10U);
  EXPECT_THROW(unpack({67, 1, 0, 22, 0, 0}), malformed) << "a run of 11";
  EXPECT_THROW(unpack({67, 1, 0, 18, 0, 0}), malformed) << "a run of 9";
  EXPECT_THROW(unpack({68, 0, 0, 1, 0, 20, 0, 0}), malformed) << "a value at index 10";
  EXPECT_THROW(unpack({68, 0, 0, 11, 0, 0, 0, 0}), malformed) << "11 values";
  EXPECT_THROW(unpack({8, 0, 1, 2, 3}), malformed) << "3 of 10 bytes";
  EXPECT_THROW(unpack({66, 0, 66, 0, 66, 0, 66, 0, 66, 0, 0, 0}), malformed) << "nested five deep";
  EXPECT_THROW(unpack({69}), malformed);
}

}  // namespace
}  // namespace numastream::detail
