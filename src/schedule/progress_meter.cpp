#include "schedule/progress_meter.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <limits>
#include <sstream>

namespace numastream {
namespace {

void put_amount(std::ostream& out, double amount, progress_unit unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t power = 0;
  for (; amount >= 999.95 && power + 1 < prefixes.size(); ++power) amount /= 1000;
  const bool bytes = unit == progress_unit::bytes;
  out << std::setprecision(power > 0 || amount != std::floor(amount) ? 1 : 0) << amount << (bytes ? " " : "")
      << prefixes[power] << (bytes ? "B" : "");
}

}  // namespace

std::string to_string(const progress_report& report) {
  constexpr std::size_t width = 20;
  const auto done = static_cast<double>(report.done);
  const auto total = static_cast<double>(report.total.value_or(0));
  std::ostringstream out;
  out << std::fixed;
  if (report.phase > 1) out << "phase " << report.phase << ' ';
  if (report.total) {
    const auto percent = static_cast<std::size_t>(done < total ? 100 * done / total : 100);
    const std::size_t filled = percent * width / 100;
    out << '[' << std::string(filled, '#') << std::string(width - filled, '-') << "] " << percent << "%  ";
  }
  put_amount(out, done, report.unit);
  if (report.done == 0 || report.seconds <= 0) return out.str();
  put_amount(out << "  ", done / report.seconds, report.unit);
  out << "/s";
  if (done < total) {
    const long left = std::lround(std::min(report.seconds * (total - done) / done, 1e12));
    out << "  " << left / 3600 << std::setfill('0') << ':' << std::setw(2) << left / 60 % 60 << ':' << std::setw(2)
        << left % 60 << " left";
  }
  return out.str();
}

void draw_progress_line(std::string line) {
  // A line that wraps could not be erased.
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) line = line.substr(0, window.ws_col - 1U);
  std::fprintf(stderr, "\r%s\033[K", line.c_str());
}

namespace detail {

progress_meter::progress_meter(const progress_callback& callback, bool draws_bar, std::size_t seats)
    : callback_(callback), draws_bar_(draws_bar), tallies_(seats) {}

progress_meter::~progress_meter() {
  if (draws_bar_) draw_progress_line("");
}

bool progress_meter::announce(std::optional<std::uint64_t> total, progress_unit unit) {
  if (!announced_) announced_ = {.total = 0, .unit = unit};
  const bool same_unit = announced_->unit == unit;
  announced_->total =
      same_unit && total && announced_->total ? std::optional(*total + *announced_->total) : std::nullopt;
  return same_unit;
}

void progress_meter::begin_phase(std::size_t positions) {
  const std::size_t phase = current_.phase + 1;
  const bool sized = positions != endless;
  counted_by_source_ = announced_ && (!sized || announced_->unit == progress_unit::bytes);
  current_ = counted_by_source_ ? *announced_ : progress_report{};
  if (!counted_by_source_ && sized) current_.total = positions;
  current_.phase = phase;
  announced_.reset();
  for (tally& each : tallies_) each.done = 0;
  began_at_ = now();
  report();
}

void progress_meter::add(std::size_t seat, std::uint64_t amount) {
  std::atomic<std::uint64_t>& done = tallies_[seat].done;
  done.store(done.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  // No report is due while one is being made, nor after one has thrown.
  std::int64_t due = due_at_.load();
  if (now() >= due && due_at_.compare_exchange_strong(due, std::numeric_limits<std::int64_t>::max())) report();
}

void progress_meter::report() {
  constexpr std::int64_t interval = 100'000'000;
  current_.done = 0;
  for (const tally& each : tallies_) current_.done += each.done.load(std::memory_order_relaxed);
  current_.done = std::min(current_.done, current_.total.value_or(current_.done));
  current_.seconds = static_cast<double>(now() - began_at_) / 1e9;
  if (draws_bar_) draw_progress_line(to_string(current_));
  if (callback_) callback_(current_);
  due_at_ = now() + interval;
}

}  // namespace detail
}  // namespace numastream
