#include "numastream/detail/schedule/channel_flow.hpp"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <string>

#include "numastream/error.hpp"
#include "schedule/signal.hpp"
#include "schedule/supervisor.hpp"

namespace numastream::detail {

struct channel_flow::signals {
  signal room;
  signal arrival;  // For a reader whose run has no signals.
};

channel_flow::channel_flow(std::size_t capacity, std::size_t element_size)
    : capacity_(capacity), signals_(std::make_unique<signals>()) {
  if (capacity == 0) throw error("a channel's capacity must be at least 1, not 0");
  if (capacity > endless / 4 / element_size) {
    throw error("a channel of " + std::to_string(capacity) + " elements does not fit in memory");
  }
}

channel_flow::~channel_flow() = default;

bool channel_flow::wait_for_ticket() {
  for (std::size_t issued = tickets_; issued < ended; issued = tickets_) {
    const std::size_t limit = read_ + capacity_;
    limit_.store(limit, std::memory_order_relaxed);
    if (issued >= limit) {
      signals_->room.wait_until([&] { return tickets_ < read_ + capacity_ || tickets_ >= ended; });
    } else if (tickets_.compare_exchange_strong(issued, issued + 1)) {
      return true;
    } else {
      sched_yield();  // Backing off lets the winner make many pushes in a row.
    }
  }
  if (state_ == state::finished) return false;
  if (state_ == state::producer_failed) throw channel_closed("cannot push into a channel after a producer has failed");
  throw channel_closed(state_ == state::closed ? "cannot push into a channel after close()"
                                               : "cannot push into a channel whose pipeline failed or was stopped");
}

void channel_flow::return_ticket() noexcept {
  --tickets_;
  signals_->room.notify();
}

void channel_flow::wake_reader() noexcept {
  if (signal* const sleeper = sleeper_.exchange(nullptr)) sleeper->notify();
}

void channel_flow::end(state reason) noexcept {
  state open = state::open;
  state_.compare_exchange_strong(open, reason);
  tickets_ |= ended;
  wake_reader();
  signals_->room.notify();
}

void channel_flow::fail(std::exception_ptr cause) noexcept {
  std::call_once(has_cause_, [&] { cause_ = std::move(cause); });
  end(state::producer_failed);
}

void channel_flow::claim_reader() {
  if (has_reader_.exchange(true)) throw error("a channel feeds one pipeline, and this one has been given to another");
}

void channel_flow::sleep(const block& at, const stop_check& stop) {
  // The run's own signal also tells of a failure or a cut. An inner stream has none, and must look now and then.
  signal& wakeup = at.signals != nullptr ? at.signals->for_block(at.run_index) : signals_->arrival;
  const std::int64_t patience = at.signals != nullptr ? signal::for_ever : 100'000'000;
  // A producer whose element has been read already may use the wake-up, and then it must be asked for again.
  const auto ready = [&] { return tickets_ != read_ || sleeper_ == nullptr || !at.wanted(); };
  sleeper_ = &wakeup;
  stop.possible() ? stop.watcher()->wait_until(wakeup, ready, patience) : wakeup.wait_until(ready, patience);
}

std::size_t channel_flow::read_batch(const block& at, std::size_t most, const stop_check& stop,
                                     function_ref<std::size_t(std::size_t)> dequeue) {
  // A reader on the producer's heels would take its cache lines away at every push. So once it has caught up it stays
  // away for some microseconds, too few for the channel to fill.
  while (now() < next_look_) sched_yield();
  while (at.wanted()) {
    const std::size_t issued = tickets_;
    if (issued == (read_ | ended)) {
      if (state_ != state::producer_failed) break;
      if (cause_) std::rethrow_exception(cause_);
      throw channel_closed("a producer failed before it had pushed all its elements into the channel");
    }
    if (issued == read_) {
      sleep(at, stop);
    } else if (const std::size_t count = dequeue(most); count > 0) {
      read_ += count;
      signals_->room.notify();
      if (count < most) next_look_ = now() + static_cast<std::int64_t>(4 * std::min<std::size_t>(capacity_, 5000));
      return count;
    } else {
      sched_yield();  // A producer has its ticket, and is about to enqueue.
    }
  }
  return 0;
}

channel_lease::channel_lease(std::shared_ptr<channel_flow> flow) : flow_(std::move(flow)) { flow_->claim_reader(); }

channel_lease::~channel_lease() {
  const bool finished = std::uncaught_exceptions() == exceptions_at_open_;
  flow_->end(finished ? channel_flow::state::finished : channel_flow::state::failed);
}

void channel_lease::open(const run& owner) {
  exceptions_at_open_ = std::uncaught_exceptions();
  // A stream may outlive its terminal, but an inner one is destroyed as soon as it ends.
  if (owner.is_internal()) return;
  owner.at_end([flow = flow_, before = exceptions_at_open_] {
    flow->end(std::uncaught_exceptions() == before ? channel_flow::state::finished : channel_flow::state::failed);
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
