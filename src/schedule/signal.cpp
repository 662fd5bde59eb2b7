#include "schedule/signal.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "numastream/detail/schedule/pace.hpp"

namespace numastream::detail {

void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// std::atomic::wait would do, but in libstdc++ 12 it shares its waiter counts between addresses and can lose a wake-up.
void signal::wait_until(function_ref<bool()> condition, std::int64_t patience) noexcept {
  for (int spin = 0; spin < 64; ++spin, relax()) {
    if (condition()) return;
  }
  // About the cost of falling asleep and being woken. Yielding lets the awaited thread run if it shares this CPU.
  for (const std::int64_t deadline = now() + 40'000; now() < deadline; sched_yield()) {
    if (condition()) return;
  }
  const timespec timeout{.tv_sec = 0, .tv_nsec = patience};
  ++sleepers_;
  for (std::uint32_t seen = epoch_.load(); !condition(); seen = epoch_.load()) {
    syscall(SYS_futex, &epoch_, FUTEX_WAIT_PRIVATE, seen, patience == for_ever ? nullptr : &timeout, nullptr, 0);
  }
  --sleepers_;
}

void signal::wake() noexcept {
  ++epoch_;
  syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace numastream::detail
