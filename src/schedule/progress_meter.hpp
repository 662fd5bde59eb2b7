#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// Counts each seat's work. Whichever worker finds that a report is due makes it, while the others go on.
class progress_meter {
 public:
  progress_meter(const progress_callback& callback, bool draws_bar, std::size_t seats);
  progress_meter(const progress_meter&) = delete;
  progress_meter& operator=(const progress_meter&) = delete;
  /// Erases the bar.
  ~progress_meter();

  /// A source offers to count the next phase itself. False if another one does already, in other units.
  bool announce(std::optional<std::uint64_t> total, progress_unit unit);

  void begin_phase(std::size_t positions);
  void end_phase() { report(); }

  /// A block that an earlier pass has counted only keeps the reports coming.
  void add_block(const block& at, bool counts = true) {
    if (!counted_by_source_) add(at.seat, counts ? at.hi - at.lo : 0);
  }
  void add_from_source(std::size_t seat, std::uint64_t amount) {
    if (counted_by_source_) add(seat, amount);
  }

 private:
  struct alignas(64) tally {
    std::atomic<std::uint64_t> done{0};
  };

  void add(std::size_t seat, std::uint64_t amount);
  void report();

  const progress_callback& callback_;
  bool draws_bar_;
  std::vector<tally> tallies_;
  std::optional<progress_report> announced_;
  bool counted_by_source_ = false;
  progress_report current_{.phase = 0};
  std::int64_t began_at_ = 0;
  alignas(64) std::atomic<std::int64_t> due_at_{0};
};

}  // namespace numastream::detail
