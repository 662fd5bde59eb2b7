#pragma once

// Turns the arguments of `numastream store` into files of known format.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "numastream/any_file.hpp"

namespace numastream::command {

/// In the order of `file_format`.
inline constexpr std::array<std::string_view, 4> format_names{"stored", "npy", "raw", "text"};

/// An `npy` file if its contents or name say so, and otherwise a `stored` one.
any_file self_describing_file(const std::string& path);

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
