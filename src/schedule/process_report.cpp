#include "schedule/process_report.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>

#include "base/environment.hpp"
#include "machine/fork_guard.hpp"
#include "numastream/error.hpp"
#include "schedule/report_json.hpp"

namespace numastream::detail {
namespace {

namespace fs = std::filesystem;

struct process_report {
  std::string pattern;
  fs::path folder;  // Where the process was at its first run, in case it moves.
  std::mutex mutex;
  pid_t owner = getpid();
  locality_report total;
  std::map<std::string, locality_report> phases;
};

fs::path path_of(const process_report& report) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::string name;
  for (std::size_t i = 0; i < report.pattern.size(); ++i) {
    const std::string_view code = std::string_view(report.pattern).substr(i, 2);
    if (code == "%p" || code == "%h") {
      name += code == "%p" ? std::to_string(getpid()) : std::string(host.data());
      ++i;
    } else {
      name += code[0];
    }
  }
  return report.folder / name;
}

void write_at_exit();

process_report* create() {
  const char* const pattern = environment_variable("NUMASTREAM_REPORT");
  if (pattern == nullptr) return nullptr;
  auto report = std::make_unique<process_report>();
  report->pattern = pattern;
  report->folder = fs::current_path();
  // At exit there is nobody left to tell, so a bad path must fail now.
  const fs::path path = path_of(*report);
  const bool folder = fs::is_directory(path);
  if (folder || access((fs::exists(path) ? path : path.parent_path() / ".").c_str(), W_OK) != 0) {
    const std::string cause = std::generic_category().message(folder ? EISDIR : errno);
    throw error("NUMASTREAM_REPORT: cannot write " + path.string() + ": " + cause);
  }
  if (std::atexit(write_at_exit) != 0) throw std::bad_alloc();
  return report.release();
}

process_report* instance() {
  static constinit std::atomic<bool> known{false};
  std::optional<fork_guard> guard;  // A static's initialisation holds a lock.
  if (!known.load(std::memory_order_acquire)) guard.emplace();
  static process_report* const report = create();
  if (guard) known = true;
  return report;
}

void write_at_exit() {
  process_report& report = *instance();
  // A forked child that ran nothing must not pass its parent's figures off as its own.
  if (report.owner != getpid()) return;
  const fork_guard guard;
  const std::scoped_lock lock(report.mutex);
  nlohmann::ordered_json json = report_json(report.total);
  json["phases"] = nlohmann::ordered_json::array();
  for (const auto& [name, phase] : report.phases) {
    json["phases"].push_back({{"name", name}, {"report", report_json(phase)}});
  }
  std::ofstream(path_of(report)) << json_text(json) << '\n';
}

}  // namespace

bool process_report_wanted() { return instance() != nullptr; }

void add_to_process_report(const std::string& phase, const locality_report& addition) {
  process_report* const report = instance();
  if (report == nullptr) return;
  const fork_guard guard;
  const std::scoped_lock lock(report->mutex);
  if (std::exchange(report->owner, getpid()) != getpid()) {
    report->total = {};
    report->phases.clear();
  }
  report->total += addition;
  report->phases[phase] += addition;
}

}  // namespace numastream::detail
