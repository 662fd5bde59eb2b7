#include "machine/fork_guard.hpp"

#include <pthread.h>

#include <cstddef>
#include <mutex>
#include <thread>

namespace numastream::detail {
namespace {

constinit std::mutex entrance;
constinit std::atomic<std::size_t> threads_inside{0};
thread_local std::size_t depth = 0;

void before_fork() {
  entrance.lock();
  while (threads_inside.load() != 0) std::this_thread::yield();
}

void after_fork() { entrance.unlock(); }

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, after_fork);

}  // namespace

fork_guard::fork_guard() noexcept {
  if (depth++ > 0) return;
  const std::scoped_lock lock(entrance);
  ++threads_inside;
}

fork_guard::~fork_guard() {
  if (--depth == 0) --threads_inside;
}

}  // namespace numastream::detail
