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

#include "numastream/locality_report.hpp"

namespace numastream::detail {

/// One seat's record of what it read. Only the thread in that seat writes to it.
///
/// Asking the kernel about every page would be slow. So a range of up to 1 MiB is probed
/// at four pages, and page by page only where those disagree or a recent range was mixed. After many
/// ranges on one node, a single probe is compared with that node.
class meter {
 public:
  explicit meter(bool simulated) noexcept : simulated_(simulated) {}

  void start() noexcept;
  /// Settles what is outstanding.
  void stop();
  /// The node that the worker counts as being on, if the machine is simulated.
  void simulate_node(int node) noexcept { simulated_node_ = node; }

  void count_blocks(std::size_t blocks, bool stolen) noexcept {
    activity.blocks += blocks;
    if (stolen) activity.steals += blocks;
  }
  void read(const void* address, std::size_t bytes);
  void read_from(int memory_node, std::size_t bytes) { add(worker_node(), memory_node, bytes); }
  void read_unknown(std::string_view reason, std::size_t bytes);

  std::size_t worker = 0;
  locality_report::worker_activity activity;
  std::map<std::pair<int, int>, std::uint64_t> traffic;
  std::map<std::string, std::uint64_t, std::less<>> unknown;

 private:
  struct read_range {
    const std::byte* start;
    std::size_t bytes;
    int worker_node;
  };

  static constexpr std::size_t longest_stretch = std::size_t{1} << 20U;
  static constexpr std::size_t probes = 4;
  static constexpr std::size_t batch = 64;
  static constexpr std::size_t enough_calm = 16;

  [[nodiscard]] int worker_node() const noexcept;
  void add(int worker_node, int memory_node, std::size_t bytes);
  void locate(std::span<const void*> addresses, std::span<int> nodes);
  void settle();
  void settle_page_by_page(const read_range& read);

  bool simulated_;
  int simulated_node_ = no_node;
  std::string refusal_;
  std::int64_t started_at_ = 0;
  std::uint32_t random_ = 1;
  int suspicion_ = 1;  // How many more ranges go page by page.
  int last_node_ = no_node;
  std::size_t calm_ = 0;  // How many ranges in a row were all on that node.
  std::size_t pending_count_ = 0;
  std::array<read_range, batch> pending_{};
};

}  // namespace numastream::detail
