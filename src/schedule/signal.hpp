#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "numastream/detail/base/function_ref.hpp"

namespace numastream::detail {

/// Lets threads sleep until a condition on other atomics holds, without a lock.
/// Those atomics must use sequentially consistent order.
class alignas(64) signal {
 public:
  static constexpr std::int64_t for_ever = 0;

  /// Spins for a few microseconds, and then sleeps. It looks again unbidden after `patience` nanoseconds, under 1 s.
  void wait_until(function_ref<bool()> condition, std::int64_t patience = for_ever) noexcept;

  /// Costs one load when nobody sleeps.
  void notify() noexcept {
    if (sleepers_.load() != 0) wake();
  }

 private:
  void wake() noexcept;

  std::atomic<std::uint32_t> sleepers_{0};
  std::atomic<std::uint32_t> epoch_{0};
};

/// Signals by block number, so that passing a turn wakes the next block and not every worker.
class signal_ring {
 public:
  /// Gives each of that many workers' blocks a signal of its own. Nobody may be waiting.
  void fit(std::size_t workers) noexcept { last_ = std::min(std::bit_ceil(workers), signals_.size()) - 1; }

  signal& for_block(std::size_t index) noexcept { return signals_[index & last_]; }

  void notify_all() noexcept {
    for (std::size_t i = 0; i <= last_; ++i) signals_[i].notify();
  }

 private:
  std::size_t last_ = 0;
  std::array<signal, 1024> signals_;
};

/// Spends a moment in a spin loop, without starving an SMT sibling.
void relax() noexcept;

}  // namespace numastream::detail
