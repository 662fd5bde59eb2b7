#include "numastream/detail/schedule/turnstile.hpp"

#include "base/lower_to.hpp"
#include "schedule/signal.hpp"

namespace numastream::detail {

void block::cut_after(cutoff& limit) const noexcept {
  if (lower_to(limit.block, run_index + 1) && signals != nullptr) signals->notify_all();
}

bool turnstile::wait(const block& at) const noexcept {
  const auto refused = [&] { return closed_to(at) || !at.wanted(); };
  // A run without signals has one worker, whose turn has always come.
  if (at.signals != nullptr) {
    at.signals->for_block(at.run_index).wait_until([&] { return next_.load() >= at.index || refused(); });
  }
  return !refused();
}

void turnstile::pass(const block& at) noexcept {
  if (is_open_for_good()) return;
  next_.store(at.index + 1);
  if (at.signals != nullptr) at.signals->for_block(at.run_index + 1).notify();
}

void turnstile::close_after(const block& at) noexcept {
  if (lower_to(last_admitted_, at.index) && at.signals != nullptr) at.signals->notify_all();
}

void turnstile::open_for_good(const block& at) noexcept {
  next_.store(everyone);
  if (at.signals != nullptr) at.signals->notify_all();
}

}  // namespace numastream::detail
