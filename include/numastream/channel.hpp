#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <utility>

#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/detail/sources/channel_source.hpp"

namespace numastream {

/// A bounded queue from any number of threads into one pipeline, `from(channel)`. Each thread's elements keep their
/// order.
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
  /// as after `limit`. Throws `channel_closed` if it failed or was stopped, and after `close` or `fail`.
  bool push(T&& item) { return queue_->add(std::move(item)); }
  bool push(const T& item)
    requires std::copy_constructible<T>
  {
    return queue_->add(item);
  }

  /// Ends the stream after the elements pushed so far. Any thread may call it, any number of times.
  /// Called by a destructor while an exception unwinds its thread, it is `fail`, since elements may be missing.
  void close() noexcept {
    if (std::uncaught_exceptions() > exceptions_at_start_) return fail(nullptr);
    queue_->end(detail::channel_flow::state::closed);
  }

  /// Makes the pipeline's terminal throw `cause` after the elements pushed so far, or `channel_closed` if that is null.
  /// Any thread may call it. It does nothing once the channel is closed or has failed.
  void fail(std::exception_ptr cause = std::current_exception()) noexcept { queue_->fail(std::move(cause)); }

 private:
  template <std::move_constructible U>
  friend stream<detail::channel_node<U>> from(channel<U>& source);

  std::shared_ptr<detail::channel_queue<T>> queue_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

/// The elements of a channel as they arrive, until it is closed. Throws `error` if it has had a pipeline before.
template <std::move_constructible U>
stream<detail::channel_node<U>> from(channel<U>& source) {
  return detail::stream_access::make(
      detail::channel_node<U>{{}, source.queue_, std::make_shared<detail::channel_lease>(source.queue_)});
}

}  // namespace numastream
