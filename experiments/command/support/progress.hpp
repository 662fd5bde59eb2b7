#pragma once

#include <chrono>
#include <cstdint>

namespace numastream::command {

class stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(clock::now() - start_).count(); }

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point start_ = clock::now();
};

/// The library's bar, for work that spans many runs. It is on stderr if that is a terminal. It is erased at the end.
class progress_bar {
 public:
  explicit progress_bar(std::uint64_t total_work);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void advance(std::uint64_t work);
  /// Takes out work that will not be done after all.
  void skip(std::uint64_t work) { total_ -= work; }

 private:
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  bool visible_;
  stopwatch elapsed_;
};

/// Holds an `interrupt_guard` from now until the process exits.
void catch_interruptions();
/// The signal that asked the process to stop, or 0.
int interruption();

}  // namespace numastream::command
