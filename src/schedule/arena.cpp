// The only file that sees oneTBB.
#include "schedule/arena.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>

#include "machine/job_limits.hpp"
#include "machine/process_mask.hpp"
#include "schedule/callback_stack.hpp"

namespace numastream::detail {
namespace {

using tbb::global_control;

constexpr std::size_t most_threads = cpu_mask().size();

// Arenas are never destroyed, since their tasks may start at any time.
struct sized_arena {
  std::size_t wanted;
  std::size_t helpers;  // Fewer than that where the job may not start so many threads.
  std::size_t stack_bytes;
  tbb::task_arena arena;
  sized_arena* smaller;
};

std::atomic<sized_arena*> largest{nullptr};

// Set only if the application used oneTBB first, while OpenMP had the main thread bound.
struct late_sizing {
  cpu_mask what_onetbb_saw;
  cpu_mask job_cpus;
  global_control limit{global_control::max_allowed_parallelism, job_cpus.count()};  // A smaller one still wins.
};

std::atomic<const late_sizing*> resized{nullptr};

void run_on_worker(std::size_t stack_bytes, void (*task)() noexcept) noexcept {
  const late_sizing* const sizing = resized.load();
  if (sizing != nullptr && mask_of_thread(0) == sizing->what_onetbb_saw) {
    set_mask_of_thread(0, within_process(sizing->job_cpus));
  }
  call_with_stack(stack_bytes, task);
}

std::unique_ptr<sized_arena> make_arena(std::size_t wanted, sized_arena* smaller) {
  auto made = std::make_unique<sized_arena>(sized_arena{.wanted = wanted,
                                                        .helpers = std::min(wanted, affordable_helpers()),
                                                        .stack_bytes = worker_stack_bytes().value,
                                                        .arena = tbb::task_arena(),
                                                        .smaller = smaller});
  if (made->helpers == 0) return made;
  // oneTBB reads this only as its first arena is made, so the application's setting is back at once.
  const global_control stack(
      global_control::thread_stack_size,
      std::max(made->stack_bytes, global_control::active_value(global_control::thread_stack_size)));
  made->arena.initialize(static_cast<int>(made->helpers + 1), 1);
  return made;
}

// oneTBB prints a warning for an arena beyond the application's limit, so a larger one is made only when that rises.
sized_arena& arena_for(std::size_t helpers) {
  sized_arena* current = largest.load();
  while (current == nullptr || current->wanted < helpers) {
    std::unique_ptr<sized_arena> grown = make_arena(helpers, current);
    if (largest.compare_exchange_strong(current, grown.get())) current = grown.release();
  }
  return *current;
}

}  // namespace

void size_onetbb_for(const cpu_mask& job_cpus) {
  const cpu_mask main_mask = mask_of_thread(getpid());
  const bool widened = (job_cpus & ~main_mask).any() && set_mask_of_thread(getpid(), main_mask | job_cpus);
  static_cast<void>(tbb::this_task_arena::max_concurrency());
  if (!widened) return;
  set_mask_of_thread(getpid(), main_mask);
  if (arena_helper_limit() + 1 == main_mask.count()) resized = new late_sizing{main_mask, job_cpus};
}

std::size_t affordable_helpers() {
  const std::optional<resource_limit<std::size_t>> spare = spare_threads();
  if (!spare) return most_threads;
  // oneTBB ends the process if a thread fails to start, and the program may start some of its own in the meantime.
  const sized_arena* const current = largest.load();
  return std::max(spare->value / 2, current != nullptr ? current->helpers : 0);
}

std::size_t arena_helper_limit() noexcept {
  const std::size_t threads = global_control::active_value(global_control::max_allowed_parallelism);
  return std::clamp<std::size_t>(threads, 1, most_threads) - 1;
}

bool enqueue_in_arena(void (*task)() noexcept) noexcept {
  try {
    sized_arena& host = arena_for(std::max<std::size_t>(arena_helper_limit(), 1));
    if (host.helpers == 0) return false;
    host.arena.enqueue([task, bytes = host.stack_bytes] { run_on_worker(bytes, task); });
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace numastream::detail
