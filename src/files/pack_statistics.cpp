#include "files/pack_statistics.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace numastream::detail {
namespace {

std::int64_t as_signed(std::uint64_t value) { return static_cast<std::int64_t>(value); }

/// The least value, leaving out any that lie far below the rest, such as a marker for missing data.
std::uint64_t least_ordinary(std::span<const std::uint64_t> values) {
  std::array<std::uint64_t, 32> sample{};
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = values[i * values.size() / sample.size()];
  std::ranges::sort(sample, {}, as_signed);
  const std::uint64_t low = sample[6];
  const std::uint64_t spread = sample[25] - low;
  std::uint64_t reach = 0;
  for (const std::uint64_t value : values) reach = std::max(reach, low - value <= spread ? low - value : 0);
  return low - reach;
}

}  // namespace

sequence_statistics statistics_of(std::span<const std::uint64_t> values) {
  if (values.empty()) return {};
  std::int64_t low = as_signed(values[0]);
  std::int64_t high = low;
  std::size_t runs = 1;
  for (std::size_t i = 1; i < values.size(); ++i) {
    low = std::min(low, as_signed(values[i]));
    high = std::max(high, as_signed(values[i]));
    runs += static_cast<std::size_t>(values[i] != values[i - 1]);
  }
  const auto least = static_cast<std::uint64_t>(low);
  return {.least = least,
          .width = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(high) - least)),
          .runs = runs};
}

std::uint64_t common_factor(std::span<const std::uint64_t> values, std::uint64_t base) {
  std::uint64_t factor = 0;
  for (const std::uint64_t value : values) {
    if (factor == 0 || (value - base) % factor != 0) factor = std::gcd(factor, value - base);
    if (factor == 1) break;
  }
  return factor;
}

std::uint64_t majority(std::span<const std::uint64_t> values) {
  std::uint64_t leader = 0;
  std::size_t lead = 0;
  for (const std::uint64_t value : values) {
    if (lead == 0) leader = value;
    lead = value == leader ? lead + 1 : lead - 1;
  }
  return leader;
}

frame frame_without_outliers(std::span<const std::uint64_t> values, unsigned full_width) {
  constexpr std::size_t gap_bits = 7;
  constexpr std::size_t stride = 7;  // A sample is enough, and a prime does not fall in step with the data.
  frame best{.base = least_ordinary(values), .width = full_width};
  std::array<std::size_t, 65> with_width{};
  std::size_t count = 0;
  for (std::size_t i = 0; i < values.size(); i += stride, ++count) ++with_width[std::bit_width(values[i] - best.base)];

  std::size_t least_bits = count * full_width;
  std::size_t outliers = count;
  for (unsigned width = 0; width < full_width; ++width) {
    outliers -= with_width[width];
    const std::size_t bits = count * width + outliers * (gap_bits + full_width - width);
    if (bits < least_bits) {
      least_bits = bits;
      best.width = width;
    }
  }
  return best;
}

}  // namespace numastream::detail
