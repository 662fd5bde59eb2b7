#include "command/host/cpu_use.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <map>
#include <sstream>

#include "command/support/text.hpp"

namespace numastream::command {
namespace {

constexpr double busy_share = 0.1;

/// The unit of /proc/stat.
double tick_seconds() { return 1 / static_cast<double>(sysconf(_SC_CLK_TCK)); }

std::optional<double> idle_seconds_now(const std::vector<int>& cpus) {
  std::ifstream proc_stat("/proc/stat");
  return idle_seconds(proc_stat, cpus);
}

double own_cpu_seconds_now() {
  double total = 0;
  for (const int whose : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage used{};
    getrusage(whose, &used);
    for (const timeval& time : {used.ru_utime, used.ru_stime})
      total += static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) * 1e-6);
  }
  return total;
}

std::vector<int> ids_of(const topology& machine) {
  std::vector<int> ids(machine.cpus().size());
  std::ranges::transform(machine.cpus(), ids.begin(), &cpu_info::id);
  return ids;
}

}  // namespace

cpu_use& cpu_use::operator+=(const cpu_use& other) {
  cpus = std::max(cpus, other.cpus);
  runs += other.runs;
  seconds += other.seconds;
  own_cpu_seconds += other.own_cpu_seconds;
  other_cpu_seconds = other_cpu_seconds && other.other_cpu_seconds
                          ? std::optional(*other_cpu_seconds + *other.other_cpu_seconds)
                          : std::nullopt;
  return *this;
}

std::optional<double> cpu_use::other_load() const {
  if (!other_cpu_seconds || seconds <= 0) return std::nullopt;
  return std::clamp(*other_cpu_seconds / seconds, 0.0, static_cast<double>(cpus));
}

bool cpu_use::busy() const {
  // Each CPU's idle time in each run is off by up to a tick, either way. Such errors grow with the root of their
  // number.
  const double rounding = tick_seconds() * std::sqrt(static_cast<double>(cpus * runs));
  return other_cpu_seconds > (busy_share * static_cast<double>(cpus) * seconds) + rounding;
}

cpu_meter::cpu_meter(const topology& machine)
    : cpus_(ids_of(machine)), idle_at_start_(idle_seconds_now(cpus_)), own_at_start_(own_cpu_seconds_now()) {}

cpu_use cpu_meter::read() const {
  const std::optional<double> idle = idle_seconds_now(cpus_);
  cpu_use use{cpus_.size(), 1, watch_.seconds(), own_cpu_seconds_now() - own_at_start_, std::nullopt};
  // The kernel times idleness exactly, whereas it only samples what a CPU is busy with.
  if (idle && idle_at_start_) {
    use.other_cpu_seconds =
        (static_cast<double>(use.cpus) * use.seconds) - (*idle - *idle_at_start_) - use.own_cpu_seconds;
  }
  return use;
}

std::optional<double> idle_seconds(std::istream& proc_stat, const std::vector<int>& cpus) {
  std::map<std::string, std::uint64_t> ticks_by_name;
  for (std::string line; std::getline(proc_stat, line) && line.starts_with("cpu");) {
    std::string name;
    std::uint64_t user = 0;
    std::uint64_t nice = 0;
    std::uint64_t system = 0;
    std::uint64_t idle = 0;
    std::uint64_t waiting_for_io = 0;
    std::istringstream(line) >> name >> user >> nice >> system >> idle >> waiting_for_io;
    // Some sandboxes show nothing but zeros.
    if (user + system + idle > 0) ticks_by_name[name] = idle + waiting_for_io;
  }
  std::uint64_t ticks = 0;
  for (const int cpu : cpus) {
    const auto found = ticks_by_name.find(fmt::format("cpu{}", cpu));
    if (found == ticks_by_name.end()) return std::nullopt;
    ticks += found->second;
  }
  return static_cast<double>(ticks) * tick_seconds();
}

bool study_load::busy() const {
  return whole.busy() || std::ranges::any_of(parts, [](const auto& part) { return part.second.busy(); });
}

std::string study_load::busy_text() const {
  double in_a_part = 0;
  for (const auto& [key, part] : parts) {
    if (part.busy()) in_a_part = std::max(in_a_part, part.other_load().value_or(0));
  }
  return fmt::format("The machine was busy: {}other work took {:.1f} of the {} that the study could use",
                     whole.busy() ? "" : "during some runs, ",
                     whole.busy() ? whole.other_load().value_or(0) : in_a_part, plural(whole.cpus, "CPU"));
}

}  // namespace numastream::command
