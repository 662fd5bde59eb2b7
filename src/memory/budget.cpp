#include "numastream/detail/memory/budget.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "machine/free_memory.hpp"
#include "numastream/detail/schedule/run.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
// The rest is for results, buffers, the page cache and the error in estimates.
std::size_t default_budget() { return std::max(recently_free() / 5 * 3, unchecked_bytes); }

memory_share::memory_share(const run& owner) : ledger_(&owner.ledger()) {
  const std::optional<executor>& given = owner.settings().executor;
  const executor& workers = given ? *given : executor::standard();
  chosen_ = workers.memory().value_or(0);
  if (owner.is_internal()) {
    sharers_ = workers.workers() / owner.seats();
  } else {
    ++ledger_->claims;
  }
}

std::size_t memory_share::limit() const {
  std::size_t budget = chosen_ != 0 ? chosen_ : ledger_->budget.load();
  if (budget == 0) ledger_->budget = budget = default_budget();
  return sharers_ == 0 ? budget / ledger_->claims : budget / (ledger_->claims + 1) / sharers_;
}

}  // namespace numastream::detail
