#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "numastream/detail/machine/room.hpp"

namespace numastream::detail {

class run;
struct memory_ledger;

/// One stage's claim on the run's budget, which is divided evenly between the claims made so far.
/// All of it is thread-safe, and meant for coarse updates. Only the destructor may be called after the run has ended.
class memory_share {
 public:
  explicit memory_share(const run& owner);

  /// This stage's bytes. They become fewer when another stage makes its claim.
  [[nodiscard]] std::size_t limit() const;
  /// Whether the stage may hold `total` bytes. For a small total that is cheaper than `limit`.
  [[nodiscard]] bool allows(std::size_t total) const {
    return (!chosen_ && total < unchecked_bytes) || total <= limit();
  }

  void add(std::size_t size) noexcept { used_.fetch_add(size, std::memory_order_relaxed); }
  void remove(std::size_t size) noexcept { used_.fetch_sub(size, std::memory_order_relaxed); }
  [[nodiscard]] std::size_t used() const noexcept { return used_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool exceeded() const { return !allows(used()); }

 private:
  memory_ledger* ledger_;
  std::size_t chosen_ = 0;   // The executor's budget, if it has one.
  std::size_t sharers_ = 0;  // For an inner stream, which makes no claim: how many of it may run at once.
  std::atomic<std::size_t> used_ = 0;
};

/// The budget of a run whose executor has none, at this moment.
std::size_t default_budget();

}  // namespace numastream::detail
