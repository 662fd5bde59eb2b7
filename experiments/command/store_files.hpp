#pragma once

// The work behind `numastream store`, on files whose element type is known only at run time.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "numastream/detail/files/record_store.hpp"

namespace numastream::command {

enum class file_format : std::uint8_t { stored, npy, raw, text };
inline constexpr std::array<std::string_view, 4> format_names{"stored", "npy", "raw", "text"};

/// `npy` if the file's contents or name say so, and otherwise `stored`.
file_format self_describing_format(const std::string& path);

detail::record_store open_self_describing(const std::string& path, file_format format);

/// Checks and decodes every block.
void read_through(const detail::record_store& records);

/// The arguments of `store convert`. What was not given is empty.
struct conversion {
  std::string input;
  std::string output;
  std::string from;
  std::string to;
  std::string type;
  std::string byte_order;
  std::uint64_t offset = 0;
  bool compress = false;
};

void convert(const conversion& job);

}  // namespace numastream::command
