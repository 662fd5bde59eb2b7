#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/exec/channel_ring.hpp"
#include "numastream/exec/turnstile.hpp"
#include "numastream/pipeline/stream_access.hpp"

namespace numastream {
namespace detail {

/// A ring with its elements.
template <class T>
class channel_queue : public channel_ring {
 public:
  struct cell {  // So that std::vector does not pack a bool.
    T item;
  };

  explicit channel_queue(std::size_t capacity)
      : channel_ring(capacity, sizeof(T)), cells_(std::allocator<cell>().allocate(slots())) {}
  channel_queue(const channel_queue&) = delete;
  channel_queue& operator=(const channel_queue&) = delete;
  ~channel_queue() {
    for (std::size_t number = head(); number != tail(); ++number) std::destroy_at(cell_of(number));
    std::allocator<cell>().deallocate(cells_, slots());
  }

  template <class From>
  bool add(From&& item) {
    return push([&](std::size_t number) {
      // The next push's lock waits for this one's stores, so they had better not miss the cache.
      __builtin_prefetch(cell_of(number + 1 + (512 / sizeof(T))), 1);
      ::new (static_cast<void*>(cell_of(number))) cell{std::forward<From>(item)};
    });
  }

  /// Moves the first `count` elements to the end of `batch`.
  void take(std::size_t count, std::vector<cell>& batch) {
    const std::size_t first = head();
    if constexpr (std::is_trivially_copyable_v<T> && std::copyable<T>) {
      const std::size_t before_wrap = std::min(count, static_cast<std::size_t>(cells_ + slots() - cell_of(first)));
      batch.insert(batch.end(), cell_of(first), cell_of(first) + before_wrap);
      batch.insert(batch.end(), cells_, cells_ + (count - before_wrap));
    } else {
      for (std::size_t i = 0; i < count; ++i) batch.push_back(std::move(*cell_of(first + i)));
      for (std::size_t i = 0; i < count; ++i) std::destroy_at(cell_of(first + i));
    }
    release(first + count);
  }

 private:
  [[nodiscard]] cell* cell_of(std::size_t number) const noexcept { return cells_ + (number & (slots() - 1)); }

  cell* cells_;
};

/// A block is whatever has arrived by its turn, so positions mean nothing here.
template <class T>
struct channel_node : source {
  using output = element<T&&>;
  static constexpr detail::shape shape{.one_each = false, .at_most_one = false, .sequenced = true};

  struct workspace {
    std::vector<typename channel_queue<T>::cell> batch;
    batch_limit limit;
  };

  extent open(const run& owner) {
    lease->open(owner);
    seats = per_seat<workspace>(owner);
    stop = owner.stop();
    progress = owner.count_progress(std::nullopt, progress_unit::elements);
    return {.size = endless, .largest_block = 1, .finds_its_end = true};
  }

  template <class Sink>
  bool push(const block& at, std::size_t /*lo*/, std::size_t /*hi*/, Sink&& sink) {
    workspace& own = seats[at.seat];
    if (!take_in_turn(at, own)) return false;
    for (auto& each : own.batch) {
      if (!at.wanted() || !sink(std::move(each.item))) return false;
    }
    progress.add(at, own.batch.size());
    own.batch.clear();
    return true;
  }

  bool take_in_turn(const block& at, workspace& own) {
    const std::size_t most = own.limit.next();
    std::size_t count = 0;
    try {
      if (order.wait(at)) count = queue->wait_for_batch(at, most, stop);
      if (count > 0) queue->take(count, own.batch);
    } catch (...) {
      order.close_after(at);
      throw;
    }
    count > 0 ? order.pass(at) : order.close_after(at);
    own.limit.took(count);
    return count > 0;
  }

  std::shared_ptr<channel_queue<T>> queue;
  std::shared_ptr<channel_lease> lease;
  per_seat<workspace> seats{};
  turnstile order{};
  stop_check stop{};
  progress_counter progress{};
};

}  // namespace detail

/// A bounded queue from any number of threads into one pipeline, `from(channel)`. Encounter order is that of the
/// pushes.
template <std::move_constructible T>
class channel {
 public:
  using value_type = T;

  /// Up to `capacity` elements wait in it. Throws `error` if that is 0.
  explicit channel(std::size_t capacity) : queue_(std::make_shared<detail::channel_queue<T>>(capacity)) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;
  ~channel() { close(); }

  /// Adds an element, and waits first if the channel is full. False if the pipeline has finished without needing more,
  /// as after `limit`. Throws `channel_closed` if it failed or was stopped, and after `close`.
  bool push(T&& item) { return queue_->add(std::move(item)); }
  bool push(const T& item)
    requires std::copy_constructible<T>
  {
    if constexpr (std::is_trivially_copy_constructible_v<T>) {
      return queue_->add(item);
    } else {
      return push(T(item));  // The copy is made before other producers are held up.
    }
  }

  /// Ends the stream after the elements pushed so far. Any thread may call it, any number of times.
  void close() noexcept { queue_->end(detail::channel_ring::state::closed); }

 private:
  template <std::move_constructible U>
  friend stream<detail::channel_node<U>> from(channel<U>& source);

  std::shared_ptr<detail::channel_queue<T>> queue_;
};

/// The elements of a channel as they arrive, until it is closed. Throws `error` if it has had a pipeline before.
template <std::move_constructible U>
stream<detail::channel_node<U>> from(channel<U>& source) {
  return detail::stream_access::make(
      detail::channel_node<U>{{}, source.queue_, std::make_shared<detail::channel_lease>(source.queue_)});
}

}  // namespace numastream
