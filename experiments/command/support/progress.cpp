#include "command/support/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>

namespace numastream::command {
namespace {

std::atomic<int> received_signal = 0;
constexpr const char* erase_line = "\r\033[K";

}  // namespace

std::string progress_line(double fraction, double seconds) {
  constexpr std::size_t width = 30;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string bar(static_cast<std::size_t>(fraction * width), '#');
  std::string line = fmt::format("[{:-<{}}] {:3.0f}%", bar, width, std::floor(fraction * 100));
  if (fraction == 0) return line;
  const long left = std::lround(seconds * (1 - fraction) / fraction);
  return fmt::format("{}  {}:{:02}:{:02} remaining", line, left / 3600, left / 60 % 60, left % 60);
}

progress_bar::progress_bar(double total_work) : total_(total_work), visible_(isatty(STDERR_FILENO) != 0) { advance(0); }

progress_bar::~progress_bar() {
  if (visible_) std::fputs(erase_line, stderr);
}

void progress_bar::advance(double work) {
  done_ += work;
  if (visible_ && total_ > 0)
    std::fputs((erase_line + progress_line(done_ / total_, elapsed_.seconds())).c_str(), stderr);
}

void catch_interruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = [](int signal) { received_signal = signal; };
    action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));
    sigaction(number, &action, nullptr);
  }
}

int interruption() { return received_signal; }

}  // namespace numastream::command
