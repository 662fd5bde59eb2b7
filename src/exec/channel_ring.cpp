#include "numastream/exec/channel_ring.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <exception>
#include <string>
#include <thread>

#include "exec/signal.hpp"
#include "exec/supervisor.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

std::size_t slots_for(std::size_t capacity, std::size_t element_size) {
  if (capacity == 0) throw error("a channel's capacity must be at least 1, not 0");
  if (capacity > endless / 4 / element_size) {
    throw error("a channel of " + std::to_string(capacity) + " elements does not fit in memory");
  }
  return std::bit_ceil(capacity);
}

}  // namespace

struct channel_ring::signals {
  signal room;
  signal arrival;  // For a reader whose run has no signals.
};

channel_ring::channel_ring(std::size_t capacity, std::size_t element_size)
    : capacity_(capacity), slots_(slots_for(capacity, element_size)), signals_(std::make_unique<signals>()) {}

channel_ring::~channel_ring() = default;

void channel_ring::lock() noexcept {
  // Backing off lets the holder make many pushes in a row, and run at all if it shares this CPU.
  for (int tries = 0; locked_.load(std::memory_order_relaxed) || locked_.exchange(true); ++tries) {
    tries < 64 ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void channel_ring::unlock_and_wake() noexcept {
  signal* const sleeper = std::exchange(sleeper_, nullptr);
  locked_ = false;  // Sequentially consistent, as a signal needs.
  if (sleeper != nullptr) sleeper->notify();
}

bool channel_ring::wait_for_room() {
  while (state_ == state::open) {
    const std::size_t seen = head();
    limit_ = seen + capacity_;
    if (tail() != limit_) return true;
    unlock();
    signals_->room.wait_until([&] { return head() != seen || state_ != state::open; });
    lock();
  }
  unlock();
  if (state_ == state::finished) return false;
  throw channel_closed(state_ == state::closed ? "cannot push into a channel after close()"
                                               : "cannot push into a channel whose pipeline failed or was stopped");
}

void channel_ring::end(state reason) noexcept {
  lock();
  if (state_ == state::open) state_ = reason;
  limit_ = tail();
  unlock_and_wake();
  signals_->room.notify();
}

void channel_ring::claim_reader() {
  if (has_reader_.exchange(true)) throw error("a channel feeds one pipeline, and this one has been given to another");
}

void channel_ring::sleep(const block& at, const stop_check& stop) {
  // The run's own signal also tells of a failure or a cut. An inner stream has none, and must look now and then.
  signal& wakeup = at.signals != nullptr ? at.signals->for_block(at.run_index) : signals_->arrival;
  const std::int64_t patience = at.signals != nullptr ? signal::for_ever : 100'000'000;
  const auto ready = [&] { return tail() != head() || state_ != state::open || !at.wanted(); };
  lock();
  sleeper_ = &wakeup;
  unlock();
  stop.possible() ? stop.watcher()->wait_until(wakeup, ready, patience) : wakeup.wait_until(ready, patience);
}

std::size_t channel_ring::wait_for_batch(const block& at, std::size_t most, const stop_check& stop) {
  // A reader on the producer's heels would take its cache lines away at every push. So once it has caught up it stays
  // away for some microseconds, too few for the ring to fill.
  while (now() < next_look_) sched_yield();
  while (at.wanted()) {
    const bool ended = state_ != state::open;  // First, since elements may arrive until it is set.
    if (const std::size_t waiting = tail() - head(); waiting > 0 || ended) {
      if (waiting <= most) next_look_ = now() + static_cast<std::int64_t>(4 * std::min<std::size_t>(capacity_, 5000));
      return std::min(waiting, most);
    }
    sleep(at, stop);
  }
  return 0;
}

void channel_ring::release(std::size_t new_head) noexcept {
  head_ = new_head;
  signals_->room.notify();
}

channel_lease::channel_lease(std::shared_ptr<channel_ring> ring) : ring_(std::move(ring)) { ring_->claim_reader(); }

channel_lease::~channel_lease() {
  const bool finished = std::uncaught_exceptions() == exceptions_at_open_;
  ring_->end(finished ? channel_ring::state::finished : channel_ring::state::failed);
}

void channel_lease::open(const run& owner) {
  exceptions_at_open_ = std::uncaught_exceptions();
  // A stream may outlive its terminal, but an inner one is destroyed as soon as it ends.
  if (owner.is_internal()) return;
  owner.at_end([ring = ring_, before = exceptions_at_open_] {
    ring->end(std::uncaught_exceptions() == before ? channel_ring::state::finished : channel_ring::state::failed);
  });
}

std::size_t batch_limit::next() noexcept {
  constexpr std::size_t aim = 200'000;  // In nanoseconds.
  if (taken_ == 0) return most_;
  const std::size_t fitting = taken_ * aim / static_cast<std::size_t>(std::max<std::int64_t>(now() - taken_at_, 1));
  return most_ = std::clamp<std::size_t>(fitting, 1, std::min<std::size_t>(4 * most_, 4096));
}

void batch_limit::took(std::size_t count) noexcept {
  taken_ = count;
  taken_at_ = now();
}

}  // namespace numastream::detail
