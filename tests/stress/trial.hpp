#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

namespace stress {

/// The ways in which a pipeline may rightly end.
enum class ending : std::uint8_t { answered, threw, cancelled, out_of_memory, disk_full, spill_disk_full };
inline constexpr std::array<std::string_view, 6> ending_names{"right answers", "callbacks' exceptions",
                                                              "cancellations", "allocation failures",
                                                              "full disks",    "full disks while spilling"};

/// What all trials share.
struct arena {
  std::string input_folder;
  std::string output_folder;
  std::stop_token round_stop{};  ///< If a stop is possible, it may come at any moment.
  std::array<std::atomic<std::uint64_t>, ending_names.size()> endings{};
  std::atomic<std::uint64_t> nested{0};
};

/// Call it before any fault is possible, and after setting TMPDIR to where they are to spill.
void make_executors();

/// Runs the pipeline that `seed` stands for, with what its callback is to do. Ends the process if it ends wrongly.
void run_trial(std::uint64_t seed, arena& shared, bool may_nest = true) noexcept;

std::string describe_trial(std::uint64_t seed);

[[noreturn]] void fail(const std::string& message);

}  // namespace stress
