#include "schedule/exit_watch.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace numastream::detail {
namespace {

// Another callback may be waiting for a lock that the exiting one holds, or for input.
constexpr auto patience = std::chrono::seconds(3);

thread_local const exit_watch* innermost = nullptr;
thread_local bool exits_from_a_pass = false;
constinit std::atomic<bool> exiting{false};

// A child that a callback forks has nobody to wait for.
[[maybe_unused]] const int registered =
    pthread_atfork(nullptr, nullptr, [] { exits_from_a_pass = std::exchange(innermost, nullptr) != nullptr; });

// oneTBB's static destructor crashes on one of its own workers. This runs after the program's destructors and before
// oneTBB's, and has those that are left run on a new thread.
[[gnu::destructor]] void finish_on_another_thread() {
  if (!exits_from_a_pass) return;
  try {
    std::thread(abi::__cxa_finalize, nullptr).join();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `exit` goes on as it would have.
  }
}

}  // namespace

/// `exit` destroys its own thread's objects before any static one, and before it calls any `atexit` function.
struct exit_watch::tripwire {
  ~tripwire() {
    if (innermost != nullptr) innermost->stop_the_others();
  }
};

exit_watch::exit_watch(std::atomic<std::size_t>& working, function_ref<void()> abandon) noexcept
    : working_(working), abandon_(abandon), outer_(std::exchange(innermost, this)) {
  thread_local const tripwire wire;
}

exit_watch::~exit_watch() {
  innermost = outer_;
  --working_;
}

void exit_watch::stop_the_others() const noexcept {
  exits_from_a_pass = true;
  const bool first = !exiting.exchange(true);
  abandon_();
  --working_;
  // Only one thread may go through `exit`.
  if (!first) {
    for (;;) pause();
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (working_.load() != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace numastream::detail
