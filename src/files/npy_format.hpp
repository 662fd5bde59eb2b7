#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "memory/file.hpp"
#include "numastream/detail/files/element_type.hpp"

namespace numastream::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The header of a NumPy array file.
struct npy_header {
  element_type scalar;
  bool big_endian = false;
  std::vector<std::uint64_t> shape;
  std::uint64_t scalars = 1;  ///< The product of the shape.
  std::uint64_t data_offset = 0;

  /// In Python's notation.
  [[nodiscard]] std::string shape_text() const;
};

/// Reads the header of an array of numbers in C order, and checks it against the file's size.
npy_header read_npy_header(const file& input);

/// The header for `count` elements. Its size does not depend on them, so it can be written last.
std::string npy_header_bytes(element_type type, std::uint64_t count);

}  // namespace numastream::detail
