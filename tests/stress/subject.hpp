#pragma once

#include <array>
#include <functional>
#include <stop_token>
#include <string>

#include "numastream/locality_report.hpp"
#include "property/program.hpp"

// The random programs of the property test, with files, channels and a callback that may do anything.
namespace stress {

using property::number;
using property::numbers;
using property::program;

/// Besides these, a source may be "channel". A terminal may be "write", and a stage "hook".
inline const std::vector<std::string> file_formats{"nsc", "packed", "txt", "txt.gz", "txt.zst"};
inline constexpr std::array<number, 7> file_lengths{0, 1, 3, 40, 600, 9000, 70'000};

/// Writes what a source named after a format reads, in each of the lengths.
void make_input_files(const std::string& folder);

struct surroundings {
  const numastream::executor* executor = nullptr;
  std::size_t grain = 0;
  std::stop_token stop{};
  numastream::locality_report* report = nullptr;
  bool watches_progress = false;
  std::function<void()> hook{};  ///< Called for each element that reaches a "hook" stage.
  std::string input_folder{};
  std::string output{};  ///< The file of a "write" terminal, whose argument picks the format.
};

/// Runs the program, with faults. A "write" terminal gives nothing.
numbers run_exposed(const program& text, const surroundings& around);

/// What a "write" terminal wrote.
numbers read_back(const std::string& path, const std::string& format);

inline const std::string& format_of(const property::step& write) {
  return file_formats[write.argument % file_formats.size()];
}

}  // namespace stress
