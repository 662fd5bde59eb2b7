#include "command/support/progress.hpp"

#include <unistd.h>

#include <optional>

#include "numastream/interrupt_guard.hpp"
#include "numastream/progress.hpp"

namespace numastream::command {
namespace {

std::optional<interrupt_guard>& guard() {
  static std::optional<interrupt_guard> until_exit;
  return until_exit;
}

}  // namespace

progress_bar::progress_bar(std::uint64_t total_work) : total_(total_work), visible_(isatty(STDERR_FILENO) != 0) {
  advance(0);
}

progress_bar::~progress_bar() {
  if (visible_) draw_progress_line("");
}

void progress_bar::advance(std::uint64_t work) {
  done_ += work;
  if (visible_)
    draw_progress_line(to_string(progress_report{.done = done_, .total = total_, .seconds = elapsed_.seconds()}));
}

void catch_interruptions() { guard().emplace(); }

int interruption() { return guard() ? guard()->signal() : 0; }

}  // namespace numastream::command
