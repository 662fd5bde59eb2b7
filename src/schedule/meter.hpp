#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "numastream/detail/schedule/traffic_log.hpp"
#include "numastream/locality_report.hpp"

namespace numastream::detail {

/// One thread's record of what it touched, and of how long it worked.
///
/// Asking the kernel about every page would be slow. So a range of up to 1 MiB is probed
/// at four pages, and page by page only where those disagree or a recent range was mixed. After many
/// ranges on one node, a single probe is compared with that node.
class meter {
 public:
  /// Times are in nanoseconds.
  struct readings {
    std::map<std::pair<int, int>, std::uint64_t> traffic;
    std::map<std::string, std::uint64_t, std::less<>> unknown;
    std::array<std::uint64_t, 2> bytes{};  ///< By `access`.
    locality_report::worker_activity activity;
    std::int64_t work = 0;
    std::int64_t longest_task = 0;  ///< Less its turns.
    /// By what they were turns at. The last entry takes all that do not fit.
    std::array<std::pair<const void*, std::int64_t>, 8> turns{};
  };

  /// Makes a meter the calling thread's.
  class in_use {
   public:
    explicit in_use(meter& own) noexcept;
    in_use(const in_use&) = delete;
    in_use& operator=(const in_use&) = delete;
    ~in_use();

   private:
    meter* outer_;
  };

  /// Times the blocks of one claim.
  class task {
   public:
    explicit task(meter& own) noexcept;
    task(const task&) = delete;
    task& operator=(const task&) = delete;
    ~task();

   private:
    meter& own_;
    std::int64_t started_at_;
    std::int64_t turns_before_;
  };

  explicit meter(bool simulated) noexcept : simulated_(simulated) {}

  /// The calling thread's, or null.
  static meter* current() noexcept;

  /// The node that the worker counts as being on, if the machine is simulated.
  void simulate_node(int node) noexcept { simulated_node_ = node; }
  void count_blocks(std::size_t blocks, bool stolen) noexcept {
    seen_.activity.blocks += blocks;
    if (stolen) seen_.activity.steals += blocks;
  }

  /// See `traffic_log`.
  void note(access kind, const void* address, std::size_t bytes);
  void note_on_node(access kind, int node, std::size_t bytes);
  void note_unknown(access kind, std::string_view reason, std::size_t bytes);
  int node_of(const void* address);
  int node_of_own(const void* address);

  /// From here on, until `end_turn` or the end of the task, other workers must wait. Turns inside a turn do not count.
  void begin_turn(const void* of) noexcept;
  void end_turn(const void* of) noexcept;
  void note_idle(std::int64_t nanoseconds) noexcept { idle_ += nanoseconds; }

  /// Finds the nodes of the ranges that have been noted.
  void settle();
  /// What has been settled since the last call.
  readings take() noexcept { return std::exchange(seen_, {}); }

  std::size_t worker = 0;

 private:
  struct touched_range {
    const std::byte* start;
    std::size_t bytes;
    int worker_node;
  };

  /// Ranges that are only read, or only written, so that each stream of them stays together.
  struct range_queue {
    std::array<touched_range, 64> ranges{};
    std::size_t size = 0;
    int last_node = no_node;
    std::size_t calm = 0;  // How many ranges in a row were all on that node.
  };

  static constexpr std::size_t longest_range = std::size_t{1} << 20U;
  static constexpr std::size_t probes = 4;
  static constexpr std::size_t enough_calm = 16;

  [[nodiscard]] int worker_node() const noexcept;
  /// A clock that stands still while the worker is idle.
  [[nodiscard]] std::int64_t busy_time() const noexcept;
  void add(int worker_node, int memory_node, std::size_t bytes);
  void add_unknown(std::string_view reason, std::size_t bytes);
  void locate(std::span<const void*> addresses, std::span<int> nodes);
  void settle(range_queue& pending);
  void settle_page_by_page(const touched_range& range);

  readings seen_;
  bool simulated_;
  int simulated_node_ = no_node;
  std::string refusal_;
  std::uint32_t random_ = 1;
  int suspicion_ = 1;                   // How many more ranges go page by page.
  std::array<range_queue, 2> pending_;  // By `access`.
  std::pair<std::uintptr_t, int> last_own_{0, no_node};

  std::int64_t idle_ = 0;
  std::int64_t in_turns_ = 0;
  const void* turn_ = nullptr;
  std::int64_t turn_started_at_ = 0;
};

/// Keeps a wait for other workers out of the work that a meter sees. That may be null.
class idle_time {
 public:
  explicit idle_time(meter* own) noexcept;
  idle_time(const idle_time&) = delete;
  idle_time& operator=(const idle_time&) = delete;
  ~idle_time();

 private:
  meter* own_;
  std::int64_t started_at_;
};

/// Counts what a worker does under a lock as a turn at that lock.
class serial_step {
 public:
  explicit serial_step(const void* lock) noexcept;
  serial_step(const serial_step&) = delete;
  serial_step& operator=(const serial_step&) = delete;
  ~serial_step();

 private:
  const void* lock_;
};

}  // namespace numastream::detail
