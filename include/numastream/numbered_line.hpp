#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "numastream/detail/pipeline/element.hpp"

namespace numastream {

/// A line and where it came from.
template <class Text>
struct basic_numbered_line {
  basic_numbered_line() = default;
  basic_numbered_line(Text line_text, Text file_name, std::uint64_t line_number)
      : text(std::move(line_text)), file(std::move(file_name)), number(line_number) {}

  /// Between views and strings.
  template <class Other>
  basic_numbered_line(const basic_numbered_line<Other>& other)
      : text(other.text), file(other.file), number(other.number) {}

  friend bool operator==(const basic_numbered_line&, const basic_numbered_line&) = default;

  void serialize(auto& archive) { archive(text, file, number); }

  Text text;
  Text file;                 ///< The path as it was given.
  std::uint64_t number = 0;  ///< From 1 in each file.
};

/// What `numbered_lines` yields. Its views last until the callback returns.
using numbered_line = basic_numbered_line<std::string_view>;

/// What a `numbered_line` becomes when it is kept, as by `to_vector` or `find_first`.
using kept_line = basic_numbered_line<std::string>;

namespace detail {

template <class Text>
struct anatomy<basic_numbered_line<Text>> : made_of<structure::owner, Text> {};

template <>
struct kept_as<numbered_line, true> {
  using type = kept_line;
};

template <>
inline constexpr bool lends_storage<numbered_line> = false;

}  // namespace detail
}  // namespace numastream
