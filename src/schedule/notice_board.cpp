#include "schedule/notice_board.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "machine/process_mask.hpp"
#include "numastream/detail/schedule/pace.hpp"
#include "schedule/arena.hpp"

namespace numastream::detail {

//  state:  63 ......... 32 | 31 ...... 3 |   2    |  1   |   0
//            generation    |  visitors   | urgent | open | taken
struct alignas(64) board_slot {
  static constexpr std::uint64_t taken = 1;
  static constexpr std::uint64_t open = 2;
  static constexpr std::uint64_t urgent = 4;
  static constexpr std::uint64_t visitor = 8;
  static constexpr std::uint64_t generation = std::uint64_t{1} << 32U;

  static constexpr std::uint64_t visitors_in(std::uint64_t state) { return state % generation / visitor; }

  std::atomic<std::uint64_t> state{0};
  const function_ref<void()>* help = nullptr;
  std::size_t helpers = 0;
  signal visitors_left;
  signal_ring signals;
};

namespace {

constexpr std::size_t slot_count = 64;
constexpr std::int64_t look_interval = 5'000;  // In nanoseconds, and so the age at which a run counts as slow.
constexpr int looks_before_leaving = 20;

constinit std::array<board_slot, slot_count> board;
alignas(64) constinit std::atomic<std::size_t> slots_used{0};
// Helpers that are queued or watching. Capping them keeps those that never start from piling up.
alignas(64) constinit std::atomic<std::size_t> idle_helpers{0};

// A child has none of oneTBB's threads, but has any lock that one of them held. So once the board has been used, a
// child's callers work alone.
constinit bool helpers_are_gone = false;
[[maybe_unused]] const int registered =
    pthread_atfork(nullptr, nullptr, [] { helpers_are_gone = slots_used.load() > 0; });

// A process that has been moved to fewer CPUs uses fewer helpers, but always one, which notices when it is moved back.
std::size_t helpers_that_fit(std::size_t wanted) noexcept {
  return helpers_are_gone ? 0 : std::min(wanted, std::max<std::size_t>(last_imposed_cpu_count(), 2) - 1);
}

// oneTBB starts each worker with the mask that the process had at its first use.
void enter_process_mask() noexcept {
  const cpu_mask own = mask_of_thread(0);
  if (const cpu_mask allowed = follow_process(own); allowed != own) set_mask_of_thread(0, allowed);
}

void watch() noexcept;

void call_helpers(std::size_t wanted) noexcept {
  std::size_t idle = idle_helpers.load();
  if (idle >= wanted) return;
  wanted = std::min(wanted, arena_helper_limit());
  while (idle < wanted && !idle_helpers.compare_exchange_weak(idle, wanted)) {
  }
  for (; idle < wanted; ++idle) {
    if (!enqueue_in_arena(watch)) --idle_helpers;
  }
}

bool any_open() noexcept {
  return std::any_of(board.begin(), board.begin() + slots_used.load(),
                     [](const board_slot& slot) { return (slot.state.load() & board_slot::open) != 0; });
}

// Whoever stops watching leaves a successor, since a run may have been posted on the strength of its presence.
void stop_watching() noexcept {
  --idle_helpers;
  if (any_open()) call_helpers(1);
}

bool visit(board_slot& slot, std::uint64_t state) noexcept {
  if (!slot.state.compare_exchange_strong(state, (state + board_slot::visitor) | board_slot::urgent)) return false;
  const std::size_t visitors = board_slot::visitors_in(state) + 1;
  if (visitors >= slot.helpers) slot.state &= ~board_slot::open;
  stop_watching();
  if ((state & board_slot::urgent) == 0) call_helpers(slot.helpers - visitors);
  (*slot.help)();
  ++idle_helpers;
  slot.state &= ~board_slot::open;
  slot.state -= board_slot::visitor;
  slot.visitors_left.notify();
  return true;
}

void watch() noexcept {
  enter_process_mask();
  std::array<std::uint64_t, slot_count> seen{};
  for (int look = 0; look < looks_before_leaving; ++look) {
    for (std::size_t i = 0; i < slots_used.load(); ++i) {
      const std::uint64_t state = board[i].state.load();
      const bool due = (state & board_slot::urgent) != 0 || state == seen[i];
      seen[i] = state;
      if ((state & board_slot::open) != 0 && due && visit(board[i], state)) look = 0;
    }
    for (const std::int64_t next = now() + look_interval; now() < next;) relax();
  }
  stop_watching();
}

}  // namespace

notice::notice(std::size_t helpers) noexcept : helpers_(helpers_that_fit(helpers)) {
  for (std::size_t i = 0; helpers_ > 0 && i < slot_count; ++i) {
    std::uint64_t state = board[i].state.load();
    if ((state & board_slot::taken) != 0) continue;
    if (!board[i].state.compare_exchange_strong(state, state | board_slot::taken)) continue;
    slot_ = &board[i];
    slot_->signals.fit(helpers + 1);
    for (std::size_t used = slots_used.load(); used <= i && !slots_used.compare_exchange_weak(used, i + 1);) {
    }
    return;
  }
}

notice::~notice() {
  if (slot_ == nullptr) return;
  const std::uint64_t state = slot_->state.fetch_and(~board_slot::open);
  if (board_slot::visitors_in(state) != 0) {
    slot_->visitors_left.wait_until([this] { return board_slot::visitors_in(slot_->state.load()) == 0; });
  }
  slot_->state.store((state / board_slot::generation + 1) * board_slot::generation, std::memory_order_release);
}

signal_ring* notice::signals() const noexcept { return slot_ != nullptr ? &slot_->signals : nullptr; }

void notice::post(const function_ref<void()>& help, bool urgent) noexcept {
  if (slot_ == nullptr) return;
  slot_->help = &help;
  slot_->helpers = helpers_;
  slot_->state |= board_slot::open | (urgent ? board_slot::urgent : 0);
  call_helpers(urgent ? helpers_ : 1);
}

}  // namespace numastream::detail
