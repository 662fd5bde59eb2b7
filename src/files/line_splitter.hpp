#pragma once

// Finding line ends, which are LF, CRLF and CR. These functions load up to `text_padding` bytes past their text.

#include <cstddef>
#include <span>
#include <string_view>

namespace numastream::detail {

inline constexpr std::size_t text_padding = 64;

/// The index of the first CR or LF at or after `from`, or `npos`.
std::size_t find_line_end(std::string_view text, std::size_t from);

/// Moves lines from the front of `text` to `out` until either is used up, and returns how many.
/// The last line needs no terminator.
std::size_t split_lines(std::string_view& text, std::span<std::string_view> out);

/// How many lines `split_lines` would find.
std::size_t count_lines(std::string_view text);

}  // namespace numastream::detail
