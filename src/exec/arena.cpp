// The only file that sees oneTBB.
#include "exec/arena.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>

namespace numastream::detail {
namespace {

// Arenas are never destroyed, since their tasks may start at any time.
struct sized_arena {
  std::size_t helpers;
  tbb::task_arena arena;
  sized_arena* smaller;
};

std::atomic<sized_arena*> largest{nullptr};

// oneTBB prints a warning for an arena beyond the application's limit, so a larger one is made only when that rises.
tbb::task_arena& arena_for(std::size_t helpers) {
  sized_arena* current = largest.load();
  while (current == nullptr || current->helpers < helpers) {
    auto grown = std::make_unique<sized_arena>(sized_arena{helpers, tbb::task_arena(), current});
    grown->arena.initialize(static_cast<int>(helpers + 1), 1);
    if (largest.compare_exchange_strong(current, grown.get())) current = grown.release();
  }
  return current->arena;
}

}  // namespace

std::size_t arena_helper_limit() noexcept {
  const std::size_t threads = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return std::clamp<std::size_t>(threads, 1, 8192) - 1;
}

bool enqueue_in_arena(void (*task)() noexcept) noexcept {
  try {
    arena_for(std::max<std::size_t>(arena_helper_limit(), 1)).enqueue([task] { task(); });
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace numastream::detail
