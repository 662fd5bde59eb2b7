#pragma once

// <linux/fs.h> and <sys/mount.h> define a macro with the name of one of the queue's constants.
#pragma push_macro("BLOCK_SIZE")
#undef BLOCK_SIZE
// CMake and pkg-config name the queue's folder. The others are where Debian 13 and 12 keep it.
#if __has_include(<concurrentqueue.h>)
#include <concurrentqueue.h>
#elif __has_include(<concurrentqueue/moodycamel/concurrentqueue.h>)
#include <concurrentqueue/moodycamel/concurrentqueue.h>
#else
#include <concurrentqueue/concurrentqueue.h>
#endif
#pragma pop_macro("BLOCK_SIZE")

#include <cstddef>
#include <iterator>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/schedule/channel_flow.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {

template <class T>
class channel_queue : public channel_flow {
 public:
  struct cell {  // So that std::vector does not pack a bool.
    T item;
  };

  explicit channel_queue(std::size_t capacity) : channel_flow(capacity, sizeof(T)) {}

  template <class From>
  bool add(From&& item) {
    return push([&] {
      if (!cells_.enqueue(cell{std::forward<From>(item)})) throw std::bad_alloc();
    });
  }

  /// Moves up to `most` elements to the end of `batch`, and returns how many.
  std::size_t take(std::size_t most, std::vector<cell>& batch) {
    return cells_.try_dequeue_bulk(reader_, std::back_inserter(batch), most);
  }

 private:
  moodycamel::ConcurrentQueue<cell> cells_{0};
  alignas(64) moodycamel::ConsumerToken reader_{cells_};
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
    return {.size = endless, .largest_block = 1, .may_wait = true};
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
      const auto take = [&](std::size_t up_to) { return queue->take(up_to, own.batch); };
      if (order.wait(at)) count = queue->read_batch(at, most, stop, take);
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

}  // namespace numastream::detail
