#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "numastream/exec/run.hpp"

namespace numastream::detail {

class signal;

/// The counters of a bounded queue, and the waiting on them, without the elements. Elements are numbered from 0.
///
/// Producers share a lock, which costs a push one atomic instruction on a line that the reader seldom looks at.
/// There is one reader at a time, and it takes the lock only to fall asleep.
class channel_ring {
 public:
  enum class state : std::uint8_t { open, closed, finished, failed };

  /// Throws `error` for a capacity of 0, or one that cannot fit in memory.
  channel_ring(std::size_t capacity, std::size_t element_size);
  channel_ring(const channel_ring&) = delete;
  channel_ring& operator=(const channel_ring&) = delete;
  ~channel_ring();

  /// A power of two, and at least the capacity.
  [[nodiscard]] std::size_t slots() const noexcept { return slots_; }
  [[nodiscard]] std::size_t head() const noexcept { return head_.load(); }
  [[nodiscard]] std::size_t tail() const noexcept { return tail_.load(std::memory_order_acquire); }

  /// Waits for room, and calls `construct(number)`. See `channel::push`.
  template <class Construct>
  bool push(const Construct& construct) {
    if (locked_.exchange(true, std::memory_order_acquire)) lock();
    if (tail_.load(std::memory_order_relaxed) == limit_ && !wait_for_room()) return false;
    const std::size_t number = tail_.load(std::memory_order_relaxed);
    try {
      construct(number);
    } catch (...) {
      unlock();
      throw;
    }
    tail_.store(number + 1, std::memory_order_release);
    sleeper_ == nullptr ? unlock() : unlock_and_wake();
    return true;
  }

  /// Refuses further pushes, for this reason unless there is one already, and wakes everybody.
  void end(state reason) noexcept;

  /// Throws `error` the second time.
  void claim_reader();
  /// Waits for elements, and says how many from `head()` to take. 0 at the end, or if the block is no longer wanted.
  std::size_t wait_for_batch(const block& at, std::size_t most, const stop_check& stop);
  /// Gives the slots before `new_head` back to the producers.
  void release(std::size_t new_head) noexcept;

 private:
  struct signals;

  void lock() noexcept;
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }
  void unlock_and_wake() noexcept;
  /// Called with the lock, which it keeps only if it returns true.
  bool wait_for_room();
  void sleep(const block& at, const stop_check& stop);

  std::size_t capacity_;
  std::size_t slots_;
  std::unique_ptr<signals> signals_;
  std::atomic<state> state_{state::open};
  std::atomic<bool> has_reader_{false};

  alignas(64) std::atomic<bool> locked_{false};
  std::atomic<std::size_t> tail_{0};
  std::size_t limit_ = 0;  // Producers may go this far without looking at the head or the state.
  signal* sleeper_ = nullptr;

  alignas(64) std::atomic<std::size_t> head_{0};
  std::int64_t next_look_ = 0;
};

/// A pipeline's hold on a channel. However the pipeline ends, and also if it never runs, the producers are released.
class channel_lease {
 public:
  explicit channel_lease(std::shared_ptr<channel_ring> ring);
  channel_lease(const channel_lease&) = delete;
  channel_lease& operator=(const channel_lease&) = delete;
  ~channel_lease();

  void open(const run& owner);

 private:
  std::shared_ptr<channel_ring> ring_;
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
