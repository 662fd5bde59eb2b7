#pragma once

#include <cstddef>
#include <string_view>

#include "numastream/sha256.hpp"

namespace numastream::detail {

inline constexpr std::size_t max_lanes = 16;

/// SHA-256 for one instruction set. Each call hashes a group of `lanes` messages, one in each lane. They lie end to
/// end, except that all first blocks come before all second blocks.
struct lane_kernel {
  using function = void (*)(const std::byte* group, digest* out);

  std::string_view target;
  std::size_t lanes = 0;  ///< 0 on a processor without usable vectors, and then the functions are null
  function four_bytes = nullptr;
  function eight_bytes = nullptr;
  function one_padded_block = nullptr;
  function two_padded_blocks = nullptr;
};

/// The kernel for the best instruction set that Highway finds on this processor.
lane_kernel widest_lane_kernel();

}  // namespace numastream::detail
