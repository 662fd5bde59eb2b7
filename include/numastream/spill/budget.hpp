#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

namespace numastream::detail {

class run;

/// Asking the kernel what is free would cost more than using this much, so less is always granted.
inline constexpr std::size_t unchecked_bytes = std::size_t{4} << 20U;

/// What the stages of one run know of their common budget.
struct memory_ledger {
  std::atomic<std::size_t> claims = 0;
  std::atomic<std::size_t> budget = 0;  ///< Zero until somebody needs to know.
};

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

void check_room(std::size_t size, std::string_view what);

/// Throws `error` unless the machine, the cgroup and the process's limits can give `size` more bytes for `what`.
inline void require_room(std::size_t size, std::string_view what) {
  if (size >= unchecked_bytes) check_room(size, what);
}

/// Such as "1.5 GiB".
std::string format_memory(std::size_t size);

}  // namespace numastream::detail
