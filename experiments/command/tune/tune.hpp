#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command/report/output.hpp"
#include "command/tune/trial.hpp"

namespace numastream::command {

struct tune_options {
  std::vector<std::string> program;  ///< With its arguments.
  policy_grid grid;
  std::optional<std::uint64_t> runs;
  std::uint64_t warmup = 1;
  std::uint64_t seed = 1;
  std::optional<double> timeout_seconds;
  std::string before;                ///< A shell command.
  std::optional<std::string> input;  ///< The file that every run gets as its standard input.
};

/// Fills in the finding, the charts and the tables, and returns the same as data.
json describe_trials(report& page, const std::vector<trial>& trials, const topology& machine, const study_load& load);

/// `numastream tune`
void run_tune(const tune_options& options, const common_options& common);

}  // namespace numastream::command
