#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "numastream/detail/machine/room.hpp"

namespace numastream::detail {

class run;

/// What one stage holds of the process's memory budget. The stages of all runs draw on that budget as they come, and
/// each spills when it finds none left. It is thread-safe, meant for coarse updates, and may outlive its run.
class memory_share {
 public:
  explicit memory_share(const run& owner);
  /// A budget of its own for one worker, out of `size` bytes that have been added to `parent` already.
  memory_share(const memory_share& parent, std::size_t size) noexcept : chosen_(size), parent_(&parent) {}
  memory_share(const memory_share&) = delete;
  memory_share& operator=(const memory_share&) = delete;
  /// Gives back whatever is still held.
  ~memory_share();

  /// The whole budget: the executor's, or else the default.
  [[nodiscard]] std::size_t budget() const;
  /// What this stage may hold now: the budget less what all others hold, but always enough to make progress.
  [[nodiscard]] std::size_t limit() const;
  /// Whether the stage may hold `total` bytes. For a small total that is cheaper than `limit`.
  [[nodiscard]] bool allows(std::size_t total) const { return is_surely_small(total) || total <= limit(); }
  /// The lesser of `wanted` and `budget() / parts`, which sizes buffers. It too is cheap for a small one.
  [[nodiscard]] std::size_t at_most(std::size_t wanted, std::size_t parts) const;

  void add(std::size_t size) noexcept;
  void remove(std::size_t size) noexcept;
  [[nodiscard]] std::size_t used() const noexcept { return used_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool exceeded() const { return !allows(used()); }
  /// True if pages should go to disk. All stages together leave a quarter of the budget for what the heap wastes, and
  /// for the buffers of spilling itself. A stage that has spilled gains little from holding much, and leaves half.
  [[nodiscard]] bool should_spill() const;

  void note_spill() noexcept { has_spilled_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool has_spilled() const noexcept { return has_spilled_.load(std::memory_order_relaxed); }

  /// Says that items which owned this much have been destroyed. The heap keeps it resident, for its own later use.
  static void note_freed_heap(std::size_t size) noexcept;
  /// Gives back as much of the pools' idle slabs, and of such heap, as the budget has no room for.
  void trim_pools() const noexcept;
  /// Gives back, with all workers, the slabs that the destructor would give back alone.
  void trim_pools_at_end(const run& owner) const;

 private:
  [[nodiscard]] std::size_t kept_between_runs() const noexcept;
  [[nodiscard]] bool is_surely_small(std::size_t total) const noexcept {
    return chosen_ == 0 && total < unchecked_bytes;
  }

  std::size_t chosen_ = 0;   // The executor's budget, if it has one.
  std::size_t sharers_ = 1;  // For an inner stream: how many of it may run at once.
  const memory_share* parent_ = nullptr;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<bool> has_spilled_ = false;
};

/// Bytes that count against a share for as long as this lives. Without a share it does nothing.
class memory_charge {
 public:
  memory_charge() noexcept = default;
  explicit memory_charge(memory_share* share, std::size_t size = 0) noexcept : share_(share) { set(size); }
  memory_charge(memory_charge&& other) noexcept : share_(other.share_), size_(std::exchange(other.size_, 0)) {}
  memory_charge& operator=(memory_charge&& other) noexcept {
    set(0);
    share_ = other.share_;
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~memory_charge() { set(0); }

  /// Grows by `more` if the share has room for that. Of two stages that ask at once, only one gets the same bytes.
  [[nodiscard]] bool try_to_add(std::size_t more) {
    if (!share_->allows(share_->used() + more)) return false;
    set(size_ + more);
    if (!share_->exceeded()) return true;
    set(size_ - more);
    return false;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void set(std::size_t size) noexcept {
    if (share_ == nullptr || size == size_) return;
    size > size_ ? share_->add(size - size_) : share_->remove(size_ - size);
    size_ = size;
  }

 private:
  memory_share* share_ = nullptr;
  std::size_t size_ = 0;
};

/// The budget of executors that have none.
std::size_t default_budget();

}  // namespace numastream::detail
