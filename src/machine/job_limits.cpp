#include "machine/job_limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <string>

#include "machine/cgroup.hpp"
#include "machine/free_memory.hpp"
#include "machine/openmp_places.hpp"
#include "machine/slurm.hpp"
#include "numastream/memory_policy.hpp"

namespace numastream {
namespace detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t usual_stack_bytes = std::size_t{8} << 20U;
constexpr std::size_t largest_stack_bytes = std::size_t{256} << 20U;

std::size_t threads_on_machine() {
  std::ifstream load("/proc/loadavg");  // Such as "0.20 0.18 0.12 1/80 11206", with 80 threads.
  std::size_t threads = 0;
  load.ignore(std::numeric_limits<std::streamsize>::max(), '/') >> threads;
  return threads;
}

std::size_t threads_of_user() {
  std::size_t threads = 0;
  std::error_code failure;
  for (fs::directory_iterator at("/proc", failure); at != fs::directory_iterator(); at.increment(failure)) {
    if (at->path().filename().native().find_first_not_of("0123456789") != std::string::npos) continue;
    const fs::path status = at->path() / "status";
    if (sum_of_fields(status, {"Uid:"}) == getuid()) threads += sum_of_fields(status, {"Threads:"}).value_or(0);
  }
  return threads;
}

std::optional<std::size_t> threads_left_to_user() {
  const std::optional<std::size_t> limit = soft_limit(RLIMIT_NPROC);
  if (!limit || getuid() == 0) return std::nullopt;
  // Counting one user's threads means reading about every process, so it is done only where the limit is near.
  const std::size_t everyones = threads_on_machine();
  const bool far = *limit > everyones + (2 * static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_CONF)));
  return left_of(*limit, far ? everyones : threads_of_user());
}

std::vector<int> node_list_in(const fs::path& file, std::string_view label) {
  std::ifstream words(file);
  std::string word;
  while (!label.empty() && words >> word && word != label) {
  }
  return words >> word ? members_of(parse_cpu_list(word)) : std::vector<int>();
}

}  // namespace

resource_limit<cpu_mask> job_cpus() {
  // Some runtimes bind the thread only when they are first asked.
  const std::optional<openmp_places> places = openmp_places::read();
  const cpu_mask own = application_cpu_mask();
  if (places && places->explain(own)) return {places->all(), "OpenMP's places"};
  return {own, "the CPU mask"};
}

std::optional<resource_limit<std::size_t>> allocated_cpus() {
  const std::optional<std::size_t> count = slurm_cpus();
  if (!count) return std::nullopt;
  return resource_limit<std::size_t>{*count, "Slurm's allocation"};
}

std::optional<resource_limit<std::size_t>> spare_threads() {
  std::optional<resource_limit<std::size_t>> least;
  const auto lower_to = [&](std::optional<std::size_t> spare, std::string_view origin) {
    if (spare && (!least || *spare < least->value)) least = {*spare, origin};
  };
  lower_to(cgroup_spare_tasks(), "the cgroup's pids.max");
  lower_to(threads_left_to_user(), "the limit on processes (ulimit -u)");
  for (const memory_bound& bound : address_space_bounds()) {
    lower_to(bound.free / usual_stack_bytes, bound.origin);
  }
  return least;
}

resource_limit<std::size_t> worker_stack_bytes() {
  const std::size_t limit = soft_limit(RLIMIT_STACK).value_or(std::numeric_limits<std::size_t>::max());
  // The main thread's stack grows on demand, but a worker's counts against address space in full.
  if (limit > usual_stack_bytes && !address_space_bounds().empty()) {
    return {usual_stack_bytes, "the most that a worker gets where address space is limited"};
  }
  if (limit > largest_stack_bytes) return {largest_stack_bytes, "the most that a worker gets"};
  return {limit, "the limit on the stack (ulimit -s)"};
}

resource_limit<std::vector<int>> memory_nodes() {
  const std::vector<int> existing = node_list_in("/sys/devices/system/node/has_memory", "");
  const std::vector<int> allowed = node_list_in("/proc/self/status", "Mems_allowed_list:");
  const memory_policy policy = memory_policy::current();
  resource_limit<std::vector<int>> nodes{existing, machine_origin};
  const auto narrow_to = [&](const std::vector<int>& wall, std::string_view origin) {
    std::vector<int> inside;
    std::ranges::set_intersection(nodes.value, wall, std::back_inserter(inside));
    if (!inside.empty() && inside != nodes.value) nodes = {inside, origin};
  };
  narrow_to(allowed, "the cgroup's cpuset.mems");
  if (policy.mode == memory_policy::kind::bind) narrow_to(policy.nodes, "the memory policy (membind)");
  return nodes;
}

}  // namespace detail

job_limits job_limits::current() {
  const resource_limit<detail::cpu_mask> cpus = detail::job_cpus();
  job_limits limits{.cpus = {detail::members_of(cpus.value), cpus.origin},
                    .cpu_quota = std::nullopt,
                    .allocated_cpus = detail::allocated_cpus(),
                    .spare_threads = detail::spare_threads(),
                    .stack_bytes = detail::worker_stack_bytes(),
                    .memory_nodes = detail::memory_nodes(),
                    .free_memory = {}};
  if (const std::optional<double> quota = detail::cgroup_cpu_quota()) limits.cpu_quota = {*quota, "the cgroup's quota"};
  for (const detail::memory_bound& bound : detail::memory_bounds()) {
    limits.free_memory.push_back({bound.free, bound.origin});
  }
  std::ranges::sort(limits.free_memory, {}, &resource_limit<std::size_t>::value);
  return limits;
}

}  // namespace numastream
