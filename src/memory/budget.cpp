#include "numastream/detail/memory/budget.hpp"

#include <malloc.h>

#include <algorithm>

#include "base/lower_to.hpp"
#include "numastream/detail/machine/slab.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {
namespace {

std::atomic<std::size_t> held_by_process = 0;
std::atomic<std::size_t> freed_heap = 0;  // Since it was last trimmed.
std::atomic<std::size_t> last_default = 0;
std::atomic<bool> may_rise = true;  // The process has held next to nothing since `last_default` was set.

/// What a share tells the process of its bytes. It goes in steps, or workers that each run small inner streams would
/// queue for the one counter.
constexpr std::size_t reported(std::size_t used) noexcept {
  constexpr std::size_t step = std::size_t{32} << 10U;
  return used / step * step;
}

std::size_t less_what_is_held(std::size_t budget, std::size_t own = 0) noexcept {
  const std::size_t others = std::max(held_by_process.load(std::memory_order_relaxed), own) - own;
  return budget - std::min(budget, others);
}

}  // namespace

// The other two fifths are for results, buffers, the page cache and the error in estimates.
std::size_t default_budget() {
  const std::size_t held = held_by_process.load(std::memory_order_relaxed);
  const bool starts_afresh = held < unchecked_bytes || (may_rise && may_rise.exchange(false)) || last_default == 0;
  const std::size_t ours = idle_slab_bytes() + (starts_afresh ? 0 : held);
  const std::size_t now = std::max((recently_free() + ours) / 5 * 3, unchecked_bytes);
  // Stages reserve memory before they touch it, and that counts as both free and held. So the budget may only fall.
  starts_afresh ? last_default.store(now) : static_cast<void>(lower_to(last_default, now));
  return last_default;
}

memory_share::memory_share(const run& owner) {
  const std::optional<executor>& given = owner.settings().executor;
  const executor& workers = given ? *given : executor::standard();
  chosen_ = workers.memory().value_or(0);
  if (owner.is_internal()) sharers_ = workers.workers() / owner.seats();
}

memory_share::~memory_share() {
  if (parent_ != nullptr) return;
  remove(used());
  if (idle_slab_bytes() == 0 || held_by_process.load(std::memory_order_relaxed) >= unchecked_bytes) return;
  // The program's own code runs next, and may want the memory.
  trim_idle_slabs(kept_between_runs());
  offer_idle_slabs_to_kernel();
}

std::size_t memory_share::kept_between_runs() const noexcept {
  return std::max(chosen_ != 0 ? chosen_ : last_default.load(), 16 * unchecked_bytes) / 16;
}

void memory_share::trim_pools_at_end(const run& owner) const {
  if (idle_slab_bytes() <= kept_between_runs()) return;
  const std::size_t each = (idle_slab_bytes() / owner.seats()) + 1;
  owner.for_each_task(owner.seats(), [&](std::size_t /*task*/) {
    const std::size_t idle = idle_slab_bytes();
    trim_idle_slabs(std::max(kept_between_runs(), idle - std::min(idle, each)));
  });
}

std::size_t memory_share::budget() const { return chosen_ != 0 ? chosen_ : default_budget(); }

std::size_t memory_share::limit() const {
  if (parent_ != nullptr) return chosen_;
  const std::size_t whole = budget();
  return std::max(less_what_is_held(whole, reported(used())), whole / 16) / sharers_;
}

bool memory_share::should_spill() const {
  if (is_surely_small(used() / 3 * 4)) return false;
  const std::size_t allowed = limit();
  return used() > allowed - std::min(allowed / 2, budget() / (has_spilled() ? 2 : 4) / sharers_);
}

std::size_t memory_share::at_most(std::size_t wanted, std::size_t parts) const {
  return wanted < unchecked_bytes && is_surely_small(wanted * parts) ? wanted
                                                                     : std::min(wanted, budget() / sharers_ / parts);
}

void memory_share::add(std::size_t size) noexcept {
  const std::size_t own = used_.fetch_add(size, std::memory_order_relaxed);
  const std::size_t gained = reported(own + size) - reported(own);
  if (parent_ != nullptr || gained == 0) return;
  const std::size_t before = held_by_process.fetch_add(gained, std::memory_order_relaxed);
  if (before < unchecked_bytes && before + gained >= unchecked_bytes) may_rise = true;
  trim_pools();
}

void memory_share::remove(std::size_t size) noexcept {
  const std::size_t own = used_.fetch_sub(size, std::memory_order_relaxed);
  const std::size_t lost = reported(own) - reported(own - size);
  if (parent_ == nullptr && lost > 0) held_by_process.fetch_sub(lost, std::memory_order_relaxed);
}

void memory_share::note_freed_heap(std::size_t size) noexcept {
  if (size > 0) freed_heap.fetch_add(size, std::memory_order_relaxed);
}

void memory_share::trim_pools() const noexcept {
  if (parent_ != nullptr) return parent_->trim_pools();
  const std::size_t whole = chosen_ != 0 ? chosen_ : std::max(last_default.load(), unchecked_bytes);
  const std::size_t room = less_what_is_held(whole / 8 * 5);
  trim_idle_slabs(std::max(room, whole / 32));
  // Trimming the heap is slow, and all or nothing.
  const std::size_t spared = std::max({room - std::min(room, idle_slab_bytes()), whole / 16, unchecked_bytes});
  if (freed_heap.load(std::memory_order_relaxed) > spared && freed_heap.exchange(0) > spared) ::malloc_trim(0);
}

}  // namespace numastream::detail
