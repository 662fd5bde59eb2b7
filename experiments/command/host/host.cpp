#include "command/host/host.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <numaif.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <map>
#include <set>

#include "command/support/text.hpp"

namespace numastream::command {
namespace {

namespace fs = std::filesystem;

const fs::path cpu_folder = "/sys/devices/system/cpu";

/// The bracketed word of a line such as "always [madvise] never".
std::string selected_word(const std::string& choices) {
  const std::size_t start = choices.find('[') + 1;
  return choices.substr(start, choices.find(']') - start);
}

std::vector<std::string> probe_system_calls() {
  std::vector<std::string> denied;
  // Each call is given nothing to do. Any other error still shows that it reached the kernel.
  const auto note = [&](const char* name, long result) {
    if (result != 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS)) denied.emplace_back(name);
  };
  note("mbind", mbind(nullptr, 0, MPOL_DEFAULT, nullptr, 0, 0));
  note("move_pages", move_pages(0, 0, nullptr, nullptr, nullptr, 0));
  const cpu_set_t no_cpus{};
  note("sched_setaffinity", sched_setaffinity(0, sizeof no_cpus, &no_cpus));
  return denied;
}

std::string consequence_of_denying(std::string_view call) {
  if (call == "mbind") return "pages are placed by first touch, and cannot reach a node without CPUs";
  if (call == "move_pages") return "the nodes of pages, and so local shares, are unknown";
  return "workers cannot be pinned";
}

}  // namespace

std::optional<std::string> first_line(const fs::path& path) {
  std::ifstream file(path);
  std::string line;
  return std::getline(file, line) ? std::optional(line) : std::nullopt;
}

std::optional<std::string> field_of(const fs::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const std::size_t colon = line.find_first_not_of(" \t", key.size());
    if (colon == std::string::npos || line[colon] != ':') continue;
    return line.substr(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
  }
  return std::nullopt;
}

host_settings host_settings::read(const topology& machine) {
  utsname system{};
  uname(&system);
  std::set<std::string> governors;
  for (const cpu_info& cpu : machine.cpus()) {
    if (const auto name = first_line(cpu_folder / fmt::format("cpu{}/cpufreq/scaling_governor", cpu.id)))
      governors.insert(*name);
  }
  const std::optional<std::string> balancing = first_line("/proc/sys/kernel/numa_balancing");
  return {.processor = field_of("/proc/cpuinfo", "model name").value_or(system.machine),
          .kernel = fmt::format("{} {}", system.sysname, system.release),
          .governor = fmt::to_string(fmt::join(governors, ", ")),
          .turbo = first_line(cpu_folder / "cpufreq/boost") == "1" ||
                   first_line(cpu_folder / "intel_pstate/no_turbo") == "0",
          .huge_pages = selected_word(first_line("/sys/kernel/mm/transparent_hugepage/enabled").value_or("")),
          .numa_balancing = balancing ? (balancing == "0" ? "off" : "on") : "",
          .memory_policy = to_string(machine.memory_policy()),
          .denied_calls = probe_system_calls()};
}

std::vector<std::string> measurement_hazards(const topology& machine, const host_settings& host) {
  if (machine.simulated())
    return {"This machine is simulated: shares are what each policy plans, and nothing is timed."};
  std::vector<std::string> hazards;
  if (machine.nodes().size() == 1) hazards.emplace_back("There is one NUMA node here, so no memory is remote.");
  if (host.processor.starts_with("QEMU TCG")) hazards.emplace_back("The processor is emulated, so times mean nothing.");
  for (const std::string& call : host.denied_calls) {
    hazards.push_back(fmt::format("The system call {} is denied: {}.", call, consequence_of_denying(call)));
  }
  if (const std::optional<double> quota = machine.cpu_quota()) {
    hazards.push_back(fmt::format(
        "A CPU quota of {:g} CPUs limits the workers, and the kernel may pause a run to enforce it.", *quota));
  }
  if (host.numa_balancing == "on" && machine.nodes().size() > 1) {
    hazards.emplace_back(
        "Automatic NUMA balancing moves unbound pages while a job runs (sysctl kernel.numa_balancing=0 stops it).");
  }
  if (!host.governor.empty() && host.governor != "performance") {
    hazards.push_back(fmt::format("Frequency scaling is on: the governor is {}, not performance.", host.governor));
  }
  if (host.turbo) hazards.emplace_back("Frequency boost is on, so a core's speed depends on how many others are busy.");
  return hazards;
}

std::uint64_t last_level_cache_bytes(const std::vector<int>& cpus) {
  std::map<std::string, std::uint64_t> by_sharers;
  for (const int cpu : cpus) {
    fs::path last;
    for (int index = 0;; ++index) {
      fs::path cache = cpu_folder / fmt::format("cpu{}/cache/index{}", cpu, index);
      if (!first_line(cache / "size")) break;
      last = std::move(cache);
    }
    if (last.empty()) continue;
    by_sharers[first_line(last / "shared_cpu_list").value_or("")] =
        std::stoull(first_line(last / "size").value_or("0")) * 1024;
  }
  std::uint64_t total = 0;
  for (const auto& [sharers, bytes] : by_sharers) total += bytes;
  return total;
}

std::uint64_t page_bytes() { return static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)); }

std::uint64_t free_memory_bytes() {
  const job_limits limits = job_limits::current();
  return limits.free_memory.empty() ? std::numeric_limits<std::uint64_t>::max() : limits.free_memory.front().value;
}

}  // namespace numastream::command
