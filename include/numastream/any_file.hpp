#pragma once

// Files whose element type is known only at run time. Bad input throws `file_error`.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "numastream/file_options.hpp"

namespace numastream {

/// What `write_stored`, `write_npy`, `write_raw` and `write_lines` write. Text here is one number per line.
enum class file_format : std::uint8_t { stored, npy, raw, text };

/// The names of the types that text can hold: "int8" to "uint64", "float32", "float64" and "bool".
std::vector<std::string> number_type_names();

/// A file to read, and what it does not say about itself.
struct any_file {
  file_path path;
  file_format format = file_format::stored;
  std::string type = {};  ///< One of `number_type_names()`. Only raw files and text need it.
  raw_options raw = {};   ///< Only for a raw file.
};

/// What a binary file holds.
struct file_summary {
  std::string type;               ///< Such as "uint64", "float32[3]", or "24-byte record" and its fields.
  std::size_t element_bytes = 0;  ///< What one element takes in memory.
  std::size_t size = 0;           ///< How many elements there are.
  std::size_t stored_bytes = 0;   ///< What they take in the file.
};

/// Reads none of the elements. Throws `error` for text, which has no header.
file_summary describe_file(const any_file& file);

/// Like `describe_file`, but reads and unpacks every element, and checks a stored collection's checksums.
file_summary verify_file(const any_file& file);

/// Options of `convert_file`. Each applies to one format of output.
struct convert_options {
  write_options stored = {};
  write_raw_options raw = {};
};

/// Copies the elements into a file of any format, in order, and whole or not at all. Their type stays the same.
/// In text it skips blank lines, and throws at any other line that is not one number.
void convert_file(const any_file& input, const file_path& output, file_format format, convert_options options = {});

}  // namespace numastream
