#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace numastream {

/// Where a worker may run while it works on a pipeline.
enum class affinity : std::uint8_t {
  none,  ///< The kernel decides.
  core,  ///< One worker, one CPU.
  node,  ///< A worker floats within its node. The default.
};

/// Whose blocks a worker may take.
enum class stealing : std::uint8_t {
  nearest,  ///< Its own node's first, then the others' by distance. The default.
  none,     ///< Only its own node's: locality is enforced.
  any,      ///< Homes are ignored, as in Java.
};

std::string to_string(affinity policy);
std::string to_string(stealing policy);

/// Reads what `to_string` writes, and throws `error` for anything else.
affinity parse_affinity(std::string_view text);
/// Reads what `to_string` writes, and throws `error` for anything else.
stealing parse_stealing(std::string_view text);

}  // namespace numastream
