#pragma once

#include <concepts>
#include <cstddef>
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

/// An amount of memory: a number of bytes, or text such as "128M" or "1.5GiB", where K, M, G and T are powers of 1024.
/// Throws `error` for other text, and for less than 64K, which can only be a forgotten unit.
class memory_size {
 public:
  template <std::integral Number>
  memory_size(Number bytes) : memory_size(std::to_string(bytes)) {}
  template <std::convertible_to<std::string_view> Text>
  memory_size(const Text& text) : bytes_(parse(text)) {}

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  static std::size_t parse(std::string_view text);

  std::size_t bytes_;
};

std::string to_string(affinity policy);
std::string to_string(stealing policy);

/// Reads what `to_string` writes, and throws `error` for anything else.
affinity parse_affinity(std::string_view text);
/// Reads what `to_string` writes, and throws `error` for anything else.
stealing parse_stealing(std::string_view text);

}  // namespace numastream
