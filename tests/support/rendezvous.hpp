#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <set>
#include <thread>

namespace support {

/// Shows that callbacks run side by side, without timing them: each waits until enough threads have arrived.
class rendezvous {
 public:
  explicit rendezvous(std::size_t threads) : wanted_(threads) {}

  /// False if the others did not come.
  bool meet() {
    std::unique_lock lock(mutex_);
    arrived_.insert(std::this_thread::get_id());
    changed_.notify_all();
    if (!changed_.wait_for(lock, std::chrono::seconds(30), [&] { return gave_up_ || arrived_.size() >= wanted_; })) {
      gave_up_ = true;
    }
    return !gave_up_;
  }

  /// True if they all came.
  bool met() {
    const std::scoped_lock lock(mutex_);
    return !gave_up_ && arrived_.size() >= wanted_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::thread::id> arrived_;
  std::size_t wanted_;
  bool gave_up_ = false;
};

}  // namespace support
