#include "command/host/instruments.hpp"

#include <linux/perf_event.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include "command/host/host.hpp"
#include "command/support/progress.hpp"

namespace numastream::command {
namespace {

std::string processor_field(std::string_view key) { return field_of("/proc/cpuinfo", key).value_or(""); }

constexpr std::uint64_t node_read_event(std::uint64_t result) {
  return PERF_COUNT_HW_CACHE_NODE | (PERF_COUNT_HW_CACHE_OP_READ << 8U) | (result << 16U);
}

}  // namespace

peak_memory::peak_memory() {
  // What an earlier run freed must not count, nor serve this run as pages that are already placed.
  // Chunks in fast bins would stay at the top of the workers' heaps, where malloc_trim does not reach.
  mallopt(M_MXFAST, 0);
  malloc_trim(0);
  restarted_ = (std::ofstream("/proc/self/clear_refs") << "5" << std::flush).good();
}

std::optional<std::uint64_t> peak_memory::bytes() const {
  const std::optional<std::string> kibibytes = field_of("/proc/self/status", "VmHWM");
  return restarted_ && kibibytes ? std::optional(std::stoull(*kibibytes) * 1024) : std::nullopt;
}

stall_meter::stall_meter()
    : sleeper_([this](const std::stop_token& stop) {
        constexpr std::chrono::duration<double> nap = std::chrono::milliseconds(1);
        for (stopwatch asleep; !stop.stop_requested();) {
          std::this_thread::sleep_for(nap);
          longest_ = std::max(longest_.load(), std::exchange(asleep, {}).seconds() - nap.count());
        }
      }) {}

event_counter::event_counter(std::uint32_t type, std::uint64_t config) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = type;
  event.config = config;
  event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  event.inherit = 1;
  event.exclude_kernel = 1;
  descriptor_ = static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "perf_event_open");
}

event_counter::~event_counter() { close(descriptor_); }

std::optional<std::uint64_t> event_counter::read() const {
  struct {
    std::uint64_t count, enabled, running;
  } value{};
  const bool whole =
      ::read(descriptor_, &value, sizeof value) == sizeof value && value.running >= value.enabled / 100 * 99;
  return whole ? std::optional(value.count) : std::nullopt;
}

node_access_meaning node_access_meaning_on(std::string_view vendor, int family, int model) {
  constexpr int skylake_server = 0x55;
  constexpr int barcelona = 0x10;
  constexpr int zen = 0x17;
  if (vendor == "GenuineIntel" && family == 6 && model == skylake_server) return node_access_meaning::local;
  if (vendor == "AuthenticAMD" && family >= barcelona && family < zen) return node_access_meaning::local_and_remote;
  return node_access_meaning::unknown;
}

dram_counters::dram_counters()
    : meaning_(node_access_meaning_on(processor_field("vendor_id"), std::atoi(processor_field("cpu family").c_str()),
                                      std::atoi(processor_field("model").c_str()))) {
  if (meaning_ == node_access_meaning::unknown) {
    status_ = "unavailable: this processor has no node events of known meaning";
    return;
  }
  try {
    accesses_.emplace(PERF_TYPE_HW_CACHE, node_read_event(PERF_COUNT_HW_CACHE_RESULT_ACCESS));
    misses_.emplace(PERF_TYPE_HW_CACHE, node_read_event(PERF_COUNT_HW_CACHE_RESULT_MISS));
  } catch (const std::system_error& refusal) {
    status_ = std::string("unavailable: ") + refusal.what();
  }
}

std::optional<dram_reads> dram_counters::read() const {
  if (!misses_) return std::nullopt;
  const std::optional<std::uint64_t> remote = misses_->read();
  const std::optional<std::uint64_t> accesses = accesses_->read();
  if (!remote || !accesses) return std::nullopt;
  return dram_reads{*accesses - (meaning_ == node_access_meaning::local ? 0 : std::min(*remote, *accesses)), *remote};
}

}  // namespace numastream::command
