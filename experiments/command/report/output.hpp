#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "command/report/report.hpp"

namespace numastream::command {

using json = nlohmann::ordered_json;

/// What every subcommand is told on the command line.
struct common_options {
  std::string command_line;
  std::string out;
  std::string topology;  ///< An hwloc XML file, or empty for this machine.
  bool json = false;
};

std::string json_text(const json& data);

/// The folder that a subcommand writes to. Earlier results in it are moved into a subfolder, never overwritten.
class output_folder {
 public:
  explicit output_folder(const common_options& options);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Appends an object's values to runs.csv, at once. The first object's keys become the header.
  void log_run(const json& row);

  /// Writes results.json, report.html and its figures, and prints the report or, if that was asked for, the JSON.
  /// Then throws `error` if `failure` is not empty.
  void publish(report page, const json& data, const std::string& failure = "") const;

 private:
  std::filesystem::path path_;
  bool print_json_;
  std::ofstream runs_;
};

}  // namespace numastream::command
