#pragma once

// What the packer learns about a sequence before it tries a scheme. Words are ordered as signed numbers.

#include <cstddef>
#include <cstdint>
#include <span>

namespace numastream::detail {

struct sequence_statistics {
  std::uint64_t least = 0;
  unsigned width = 0;  ///< The bits that any value needs above the least.
  std::size_t runs = 0;
};

sequence_statistics statistics_of(std::span<const std::uint64_t> values);

/// The greatest common divisor of the values' distances from `base`.
std::uint64_t common_factor(std::span<const std::uint64_t> values, std::uint64_t base);

/// The value of more than half of `values`, if there is one (Boyer and Moore's vote).
std::uint64_t majority(std::span<const std::uint64_t> values);

/// The range from `base` that `width` bits cover.
struct frame {
  std::uint64_t base = 0;
  unsigned width = 0;
};

/// The frame that is cheapest if each value outside it needs a patch. It has `full_width` if patches do not pay.
frame frame_without_outliers(std::span<const std::uint64_t> values, unsigned full_width);

}  // namespace numastream::detail
