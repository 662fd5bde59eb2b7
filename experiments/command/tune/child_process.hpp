#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace numastream::command {

struct child_outcome {
  double seconds = 0;
  bool timed_out = false;
  std::string failure;  ///< Empty after exit status 0. Otherwise how it ended, and the last line that it wrote.
};

inline constexpr const char* no_input = "/dev/null";

struct child_files {
  std::filesystem::path log;  ///< Gets its standard output and error.
  std::filesystem::path input = no_input;
};

/// Runs a program without a shell, with `variables` added to the environment.
/// A timeout or an interruption kills it and its process group. Throws `std::system_error` if it cannot be started.
child_outcome run_child(const std::vector<std::string>& arguments, const std::map<std::string, std::string>& variables,
                        const child_files& files, std::optional<double> timeout_seconds);

}  // namespace numastream::command
