#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace numastream::command {

/// Watches the most memory that the process has resident, from now on.
class peak_memory {
 public:
  peak_memory();
  /// Empty where the kernel cannot restart that count.
  [[nodiscard]] std::optional<std::uint64_t> bytes() const;

 private:
  bool restarted_;
};

/// An idle thread that sleeps for a millisecond at a time and notes how late it wakes, as jHiccup does.
class stall_meter {
 public:
  stall_meter();
  [[nodiscard]] double longest_seconds() const { return longest_; }

 private:
  std::atomic<double> longest_ = 0;
  std::jthread sleeper_;
};

/// Counts a perf event in user space, on the calling thread and on the threads that it starts later.
class event_counter {
 public:
  /// Throws `std::system_error` if the kernel does not offer the event.
  event_counter(std::uint32_t type, std::uint64_t config);
  event_counter(const event_counter&) = delete;
  event_counter& operator=(const event_counter&) = delete;
  ~event_counter();

  /// Empty once the event has had to share its hardware with another, and so missed some.
  [[nodiscard]] std::optional<std::uint64_t> read() const;

 private:
  int descriptor_;
};

/// What the kernel's "node access" event counts. Its "node miss" event counts remote reads.
enum class node_access_meaning : std::uint8_t { unknown, local, local_and_remote };
node_access_meaning node_access_meaning_on(std::string_view vendor, int family, int model);

struct dram_reads {
  std::uint64_t local = 0;
  std::uint64_t remote = 0;
};

/// The processor's own count of reads from local and remote DRAM. It must be made before any worker starts.
class dram_counters {
 public:
  dram_counters();

  /// "available", or "unavailable: " and the reason.
  [[nodiscard]] const std::string& status() const { return status_; }
  /// The totals so far.
  [[nodiscard]] std::optional<dram_reads> read() const;

 private:
  node_access_meaning meaning_;
  std::optional<event_counter> accesses_;
  std::optional<event_counter> misses_;
  std::string status_ = "available";
};

}  // namespace numastream::command
