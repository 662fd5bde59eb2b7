#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command/locality/job.hpp"
#include "command/locality/plan.hpp"
#include "command/report/output.hpp"

namespace numastream::command {

/// The runs of one configuration.
struct measurements {
  configuration setup;
  sample load_seconds = {};
  sample process_seconds = {};
  sample total_seconds = {};
  std::optional<std::uint64_t> peak_bytes = std::nullopt;
  traffic reads = {};
  std::optional<dram_reads> dram = std::nullopt;  ///< Over all runs.
  std::string answer = {};
  cpu_use cpu = {};

  void add(const run_result& run);
  /// What York compares: the total time when the data comes from a file, and otherwise the processing time.
  [[nodiscard]] const sample& compared_seconds() const { return setup.reads_file() ? total_seconds : process_seconds; }
};

/// Throws `error` if a configuration of the same size and kind of kernel has given another answer.
void check_answer(const std::vector<measurements>& earlier, const configuration& setup, const std::string& answer);

/// Fills in the finding, the charts and the tables. Each of `results` has at least one run.
void describe_study(report& page, const std::vector<measurements>& results, const topology& machine,
                    const study_load& load);

/// `numastream locality`
void run_locality(const locality_options& options, const common_options& common);

}  // namespace numastream::command
