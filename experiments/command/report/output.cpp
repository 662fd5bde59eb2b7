#include "command/report/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "command/support/progress.hpp"
#include "command/support/text.hpp"
#include "numastream/error.hpp"

namespace numastream::command {
namespace {

namespace fs = std::filesystem;

constexpr const char* results_file = "results.json";
constexpr const char* runs_file = "runs.csv";
constexpr const char* page_file = "report.html";
constexpr const char* figures_folder = "report-figures";

void write(std::ofstream& file, const fs::path& path, const std::string& text) {
  if (!file.is_open()) file.open(path);
  if (!(file << text << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

void write(const fs::path& path, const std::string& text) {
  std::ofstream file;
  write(file, path, text);
}

void keep_earlier_results(const fs::path& folder) {
  fs::path earlier;
  for (int number = 1; earlier.empty() || fs::exists(earlier); ++number)
    earlier = folder / fmt::format("earlier-{}", number);
  for (const char* name : {results_file, runs_file, page_file, figures_folder}) {
    if (!fs::exists(folder / name)) continue;
    fs::create_directory(earlier);
    fs::rename(folder / name, earlier / name);
  }
}

}  // namespace

std::string json_text(const json& data) { return data.dump(2, ' ', false, json::error_handler_t::replace) + '\n'; }

output_folder::output_folder(const common_options& options) : path_(options.out), print_json_(options.json) {
  std::error_code failure;
  fs::create_directories(path_, failure);
  if (!failure && access(path_.c_str(), W_OK) != 0) failure.assign(errno, std::generic_category());
  if (failure) throw std::system_error(failure, fmt::format("cannot write to the folder \"{}\"", options.out));
  keep_earlier_results(path_);
}

void output_folder::log_run(const json& row) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : row.items()) {
    names.push_back(name);
    values.push_back(value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump());
  }
  write(runs_, path_ / runs_file, (runs_.is_open() ? "" : csv_line(names)) + csv_line(values));
}

void output_folder::publish(report page, const json& data, const std::string& failure) const {
  if (interruption() != 0)
    page.notes.insert(page.notes.begin(), "Interrupted: only the runs that had finished are counted.");
  if (!failure.empty()) page.notes.insert(page.notes.begin(), "Stopped by an error: " + failure);
  json head{{"schema_version", 1},
            {"command", page.title},
            {"finding", page.finding},
            {"notes", page.notes},
            {"interrupted", interruption() != 0},
            {"error", failure.empty() ? json() : json(failure)}};
  head.update(data);

  write(path_ / results_file, json_text(head));
  write(path_ / page_file, page.to_html());
  fs::create_directory(path_ / figures_folder);
  int number = 0;
  for (const section& part : page.sections) {
    for (const figure& drawing : part.figures)
      write(path_ / figures_folder / fmt::format("{:02}.svg", ++number), drawing.svg(true));
  }

  std::cout << (print_json_ ? json_text(head)
                            : fmt::format("{}Report: {}\n", page.to_text(), (path_ / page_file).string()));
  if (!failure.empty()) throw error(failure);
}

}  // namespace numastream::command
