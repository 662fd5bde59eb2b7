#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

class signal;

/// What a channel adds to its queue: the bound, the end, and sleeping on either side. There is one reader at a time.
/// A producer takes a ticket before it enqueues, so a push that races with the end is either read or refused.
class channel_flow {
 public:
  enum class state : std::uint8_t { open, closed, producer_failed, finished, failed };

  /// Throws `error` for a capacity of 0, or one that cannot fit in memory.
  channel_flow(std::size_t capacity, std::size_t element_size);
  channel_flow(const channel_flow&) = delete;
  channel_flow& operator=(const channel_flow&) = delete;
  ~channel_flow();

  /// Waits for room, and calls `enqueue()`. See `channel::push`.
  template <class Enqueue>
  bool push(const Enqueue& enqueue) {
    std::size_t issued = tickets_.load(std::memory_order_relaxed);
    const bool has_room = issued < limit_.load(std::memory_order_relaxed);
    if (!(has_room && tickets_.compare_exchange_strong(issued, issued + 1)) && !wait_for_ticket()) return false;
    try {
      enqueue();
    } catch (...) {
      return_ticket();
      throw;
    }
    if (sleeper_.load() != nullptr) wake_reader();
    return true;
  }

  /// Refuses further pushes, for this reason unless there is one already, and wakes everybody.
  void end(state reason) noexcept;

  /// Ends it so that the reader throws `cause` after the last element, unless it has ended already.
  void fail(std::exception_ptr cause) noexcept;

  /// Throws `error` the second time.
  void claim_reader();
  /// Waits until `dequeue(most)` takes some elements, and returns how many. 0 at the end, or if `at` is not wanted.
  /// At an end that `fail` made, it throws.
  std::size_t read_batch(const block& at, std::size_t most, const stop_check& stop,
                         function_ref<std::size_t(std::size_t)> dequeue);

 private:
  struct signals;

  /// Set in `tickets_`, where it puts them past any limit.
  static constexpr std::size_t ended = ~(endless >> 1U);

  bool wait_for_ticket();
  void return_ticket() noexcept;
  void wake_reader() noexcept;
  void sleep(const block& at, const stop_check& stop);

  std::size_t capacity_;
  std::unique_ptr<signals> signals_;
  std::atomic<state> state_{state::open};
  std::atomic<bool> has_reader_{false};
  std::once_flag has_cause_;
  std::exception_ptr cause_;  // Set before the state is `producer_failed`.

  alignas(64) std::atomic<std::size_t> tickets_{0};
  std::atomic<std::size_t> limit_{0};  // Producers may go this far without looking at the reader's cache line.
  std::atomic<signal*> sleeper_{nullptr};

  alignas(64) std::atomic<std::size_t> read_{0};
  std::int64_t next_look_ = 0;
};

/// A pipeline's hold on a channel. However the pipeline ends, and also if it never runs, the producers are released.
class channel_lease {
 public:
  explicit channel_lease(std::shared_ptr<channel_flow> flow);
  channel_lease(const channel_lease&) = delete;
  channel_lease& operator=(const channel_lease&) = delete;
  ~channel_lease();

  void open(const run& owner);

 private:
  std::shared_ptr<channel_flow> flow_;
  int exceptions_at_open_ = -1;
};

/// How many elements a worker takes at most, so that slow ones are shared out.
class batch_limit {
 public:
  /// Called when the worker comes back for more.
  std::size_t next() noexcept;
  void took(std::size_t count) noexcept;

 private:
  std::size_t most_ = 1;
  std::size_t taken_ = 0;
  std::int64_t taken_at_ = 0;
};

}  // namespace numastream::detail
