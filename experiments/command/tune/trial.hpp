#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "command/host/cpu_use.hpp"
#include "command/support/policy_grid.hpp"
#include "command/support/statistics.hpp"
#include "command/support/traffic.hpp"

namespace numastream::command {

/// What runs reported about a whole program, or about one of its `named` phases.
struct observations {
  sample seconds;
  traffic reads;
  std::map<std::string, std::set<std::string>> values_in_effect;  ///< By axis.
  std::set<std::string> memory_policies = {};
  cpu_use cpu = {};  ///< Of the whole program only.
  double work_seconds = 0;
  double chain_seconds = 0;

  /// Of the pipelines alone. Empty if the program did not say.
  [[nodiscard]] std::optional<double> parallelism() const {
    return chain_seconds > 0 ? std::optional(work_seconds / chain_seconds) : std::nullopt;
  }

  observations& operator+=(const observations& other);
};

/// One or more runs of the program.
struct program_report {
  observations whole;
  std::map<std::string, observations> phases;

  program_report& operator+=(const program_report& other);
};

/// Reads and adds up the NUMASTREAM_REPORT files that one run's processes left in `folder`. The whole program's
/// `seconds` is empty if there are none. Throws `error` for a file that is not such a report.
program_report read_reports(const std::filesystem::path& folder);

enum class trial_status : std::uint8_t { ok, failed, timed_out, no_report, overridden, not_run };
std::string to_string(trial_status status);

/// The runs of the program under one setting.
struct trial {
  policy setting;
  trial_status status = trial_status::not_run;
  std::string detail = {};
  program_report seen = {};
};

/// The variables that ask a program for this setting, such as NUMASTREAM_AFFINITY.
std::map<std::string, std::string> variables_for(const policy& setting);

/// The settings, compared on the whole program or on one phase.
struct league {
  struct entry {
    policy setting;
    trial_status status = trial_status::ok;
    std::string detail = {};
    observations seen = {};
    ranking::place place = {};
  };

  std::vector<entry> ranked;  ///< Fastest first.
  std::vector<entry> unranked;
  double p_value = 1;
  bool significant = false;

  /// The fastest entry for each number of workers, from the fewest up.
  [[nodiscard]] std::vector<const entry*> best_by_workers() const;
  /// The fewest workers whose best setting ties with the fastest. There must be a ranked entry.
  [[nodiscard]] std::size_t enough_workers() const;
};

/// Ranks the trials that succeeded and took effect. An empty `phase` means the whole program.
league compare(const std::vector<trial>& trials, const std::string& phase);

}  // namespace numastream::command
