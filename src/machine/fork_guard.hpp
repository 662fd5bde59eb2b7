#pragma once

#include <atomic>
#include <memory>

namespace numastream::detail {

/// Makes a `fork` on any other thread wait until it ends. A child has only the thread that forked, so a lock that
/// another held would stay locked for ever. Make one before taking a lock that the whole process shares.
/// Guards nest, and any number of threads can have one.
class fork_guard {
 public:
  fork_guard() noexcept;
  fork_guard(const fork_guard&) = delete;
  fork_guard& operator=(const fork_guard&) = delete;
  ~fork_guard();
};

/// An object that is made on first use, and which the slot then owns. A function's own static would do, but its
/// initialisation holds a lock. Here threads that race each make one, and all but the first discard theirs.
template <class T, class Make = T (*)()>
T& made_once(std::atomic<T*>& slot, Make make = [] { return T(); }) {
  T* existing = slot.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  std::unique_ptr<T> made(new T(make()));  // This way it need not be movable.
  return slot.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace numastream::detail
