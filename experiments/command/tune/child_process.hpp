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

/// Runs a program without a shell, with no input, with `variables` added to the environment and its output in `log`.
/// A timeout or an interruption kills it and its process group. Throws `std::system_error` if it cannot be started.
child_outcome run_child(const std::vector<std::string>& arguments, const std::map<std::string, std::string>& variables,
                        const std::filesystem::path& log, std::optional<double> timeout_seconds);

}  // namespace numastream::command
