#pragma once

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <span>

#include "numastream/detail/files/line_source.hpp"
#include "numastream/file_options.hpp"

namespace numastream {

/// A range of paths. A `std::filesystem::path` is a range of its parts, but counts as one path.
template <class Paths>
concept path_list = std::ranges::input_range<Paths> && !std::convertible_to<Paths, file_path> &&
                    std::convertible_to<std::ranges::range_reference_t<Paths>, file_path>;

/// The lines of text files, one file after another, as `std::string_view`s into a buffer that is reused.
/// `-` is standard input, and gzip and zstd are unpacked. The files are opened when the terminal runs.
template <path_list Paths = std::initializer_list<file_path>>
auto lines(Paths&& paths) {
  return detail::lines_of<false>(paths);
}

/// The lines of one file.
template <std::convertible_to<file_path> Path>
auto lines(const Path& path) {
  return detail::lines_of<false>(std::span<const Path>(&path, 1));
}

/// Like `lines`, but each is a `numbered_line`, with its file and its number there.
template <path_list Paths = std::initializer_list<file_path>>
auto numbered_lines(Paths&& paths) {
  return detail::lines_of<true>(paths);
}

/// The numbered lines of one file.
template <std::convertible_to<file_path> Path>
auto numbered_lines(const Path& path) {
  return detail::lines_of<true>(std::span<const Path>(&path, 1));
}

}  // namespace numastream
