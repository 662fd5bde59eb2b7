#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "memory/file.hpp"
#include "numastream/detail/files/element_type.hpp"
#include "numastream/file_options.hpp"

namespace numastream::detail {

/// An open file of equal-sized records, in any of the binary formats.
struct record_file {
  file input;
  element_type type;
  std::string description{};  ///< Of a record's fields, if the file knows them.
  std::uint64_t count = 0;
  std::uint32_t block_length = 0;  ///< Elements that are read at a time.
  std::uint64_t data_offset = 0;
  std::uint64_t data_end = 0;  ///< In our own format, the index starts here.
  bool has_index = false;
  bool verify = false;
  bool swap_bytes = false;
  bool direct = false;

  [[nodiscard]] std::uint64_t blocks() const { return (count + block_length - 1) / block_length; }
};

/// These two check the file's element type against `wanted`. Without it they accept any.
record_file open_stored_file(const std::string& path, std::optional<element_type> wanted, open_options options,
                             std::string_view wanted_description = {});
record_file open_npy_file(const std::string& path, std::optional<element_type> wanted, npy_options options);

record_file open_raw_file(const std::string& path, element_type type, raw_options options);

}  // namespace numastream::detail
