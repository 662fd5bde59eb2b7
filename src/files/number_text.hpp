#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/files/element_type.hpp"
#include "numastream/numbered_line.hpp"

namespace numastream::detail {

/// A type that can be written one number per line.
struct number_type {
  using byte_user = function_ref<bool(const void*, std::size_t)>;

  element_type type;
  std::errc (*parse)(std::string_view text, std::byte* element);
  bool (*with_line)(const std::byte* element, byte_user use);
};

/// Throws `error` unless the name is among `number_type_names()`.
const number_type& number_type_named(const std::string& name);

/// False for a blank line. Throws, with the file, the line and its text, for anything else but one number.
bool parse_line(const numbered_line& line, const number_type& number, std::byte* element);

}  // namespace numastream::detail
