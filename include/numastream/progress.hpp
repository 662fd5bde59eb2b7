#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace numastream {

/// What a `progress_report` counts.
enum class progress_unit : std::uint8_t {
  elements,  ///< Of the source, before any stage drops or adds some.
  bytes,     ///< Of text files, as they are stored.
};

/// How far a run has come.
struct progress_report {
  std::uint64_t done = 0;
  std::optional<std::uint64_t> total = std::nullopt;  ///< Unknown for pipes, channels and the like.
  progress_unit unit = progress_unit::elements;
  std::size_t phase = 1;  ///< What follows a barrier, such as `sorted`, is a new phase, which counts from 0 again.
  double seconds = 0;     ///< Since the phase began.
};

/// The line that `progress()` draws, with the rate and, if there is a total, a bar and the time remaining.
std::string to_string(const progress_report& report);

/// Replaces the last line on stderr, which must be a terminal, as `progress()` does. An empty `line` erases it.
void draw_progress_line(std::string line);

}  // namespace numastream
