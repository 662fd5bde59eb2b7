#include "numastream/detail/schedule/turnstile.hpp"

#include "base/lower_to.hpp"
#include "schedule/meter.hpp"
#include "schedule/signal.hpp"

namespace numastream::detail {
namespace {

// Waking a worker takes far longer than most turns. So it is woken this many turns early, and then spins.
constexpr std::size_t wake_ahead = 32;

}  // namespace

void block::cut_after(cutoff& limit) const noexcept {
  if (lower_to(limit.block, run_index + 1) && signals != nullptr) signals->notify_all();
}

bool turnstile::wait(const block& at) const noexcept {
  const auto refused = [&] { return closed_to(at) || !at.wanted(); };
  const auto wait_for_turn_of = [&](std::size_t blocks_before) {
    const auto has_come = [&] { return next_.load() >= at.index - blocks_before || refused(); };
    at.signals->for_block(at.run_index - blocks_before).wait_until(has_come);
  };
  // A run without signals has one worker, whose turn has always come.
  if (at.signals != nullptr && next_.load() < at.index) {
    const idle_time waiting(at.meter);
    if (at.index > wake_ahead) wait_for_turn_of(wake_ahead);
    wait_for_turn_of(0);
  }
  if (refused()) return false;
  if (at.meter != nullptr && !is_open_for_good()) at.meter->begin_turn(this);
  return true;
}

void turnstile::pass(const block& at) noexcept {
  if (is_open_for_good()) return;
  next_.store(at.index + 1);
  if (at.meter != nullptr) at.meter->end_turn(this);
  if (at.signals != nullptr) at.signals->for_block(at.run_index + 1).notify();
}

void turnstile::close_after(const block& at) noexcept {
  if (lower_to(last_admitted_, at.index) && at.signals != nullptr) at.signals->notify_all();
}

void turnstile::open_for_good(const block& at) noexcept {
  next_.store(everyone);
  if (at.meter != nullptr) at.meter->end_turn(this);
  if (at.signals != nullptr) at.signals->notify_all();
}

}  // namespace numastream::detail
