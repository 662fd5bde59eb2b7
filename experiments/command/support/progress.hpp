#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace numastream::command {

class stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(clock::now() - start_).count(); }

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point start_ = clock::now();
};

/// The text of a bar for work that is `fraction` done after `seconds`.
std::string progress_line(double fraction, double seconds);

/// A bar with the time remaining, on stderr if that is a terminal. It is erased at the end.
class progress_bar {
 public:
  explicit progress_bar(double total_work);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void advance(double work);
  /// Takes out work that will not be done after all.
  void skip(double work) { total_ -= work; }

 private:
  double total_;
  double done_ = 0;
  bool visible_;
  stopwatch elapsed_;
};

/// From now on, Ctrl-C, SIGTERM and SIGHUP only set `interruption`. A second Ctrl-C ends the process.
void catch_interruptions();
/// The signal that asked the process to stop, or 0.
int interruption();

}  // namespace numastream::command
