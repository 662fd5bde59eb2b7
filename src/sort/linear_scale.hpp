#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace numastream::detail {

/// Cuts an interval of ordinals into equal *cells*, which index a table. The first and the last cell are for what lies
/// outside it.
class linear_scale {
 public:
  linear_scale() noexcept = default;
  /// With at most `2^bits` cells inside the interval.
  linear_scale(std::uint64_t least, std::uint64_t greatest, unsigned bits) noexcept
      : least_(least),
        shift_(std::max(static_cast<unsigned>(std::bit_width(greatest - least)), bits) - bits),
        last_(((greatest - least) >> shift_) + 1) {}

  [[nodiscard]] std::uint64_t least() const noexcept { return least_; }
  [[nodiscard]] std::size_t cells() const noexcept { return last_ + 2; }
  [[nodiscard]] std::size_t cell_of(std::uint64_t ordinal) const noexcept {
    return ordinal < least_ ? 0 : std::min((ordinal - least_) >> shift_, last_) + 1;
  }

 private:
  std::uint64_t least_ = 0;
  unsigned shift_ = 0;
  std::uint64_t last_ = 0;
};

}  // namespace numastream::detail
