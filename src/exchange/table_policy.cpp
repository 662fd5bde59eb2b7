#include "numastream/detail/exchange/table_policy.hpp"

#include <algorithm>
#include <utility>

namespace numastream::detail {
namespace {

constexpr std::size_t cache_bytes = std::size_t{1} << 20U;
constexpr std::size_t misses_per_review = most_ordered_keys + 2;
// Filling a table in vain costs about as much as 100,000 elements do in the exchange.
constexpr std::size_t positions_between_trials = std::size_t{1} << 23U;

}  // namespace

table_policy::table_policy(std::size_t entry_bytes, bool for_few_keys) noexcept
    : for_few_keys_(for_few_keys), capacity_(std::max(cache_bytes / entry_bytes, 4 * most_ordered_keys)) {}

void table_policy::restart() noexcept {
  mode_ = mode::growing;
  hits_ = misses_ = bypassed_positions_ = 0;
}

void table_policy::note_positions(std::size_t count) noexcept {
  if (!is_bypassed()) return;
  bypassed_positions_ += std::min(count, positions_between_trials);
  if (bypassed_positions_ >= positions_between_trials) restart();
}

table_policy::verdict table_policy::on_miss(std::size_t table_size) noexcept {
  if (++misses_ < misses_per_review || table_size <= most_ordered_keys) {
    return mode_ == mode::full && table_size > most_ordered_keys ? verdict::pass_by : verdict::insert;
  }
  const std::size_t hits = std::exchange(hits_, 0);
  const std::size_t lookups = hits + std::exchange(misses_, 0);
  const mode before = std::exchange(mode_, mode::growing);
  if (before == mode::growing && table_size < capacity_) {
    // A few hits show keys that come at random, and roughly how many. None proves nothing: keys that come in a cycle
    // have none until it is complete.
    const bool has_too_many_keys = hits > 0 && table_size * lookups / hits > 16 * capacity_;
    if (!for_few_keys_ && !has_too_many_keys) return verdict::insert;
  } else if (before == mode::growing && 4 * hits >= 3 * lookups) {
    return verdict::empty_and_insert;
  } else if (4 * hits >= lookups && !for_few_keys_) {
    mode_ = mode::full;
    return verdict::pass_by;
  }
  mode_ = mode::bypassed;
  return verdict::give_up;
}

}  // namespace numastream::detail
