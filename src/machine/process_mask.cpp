#include "machine/process_mask.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <exception>
#include <future>
#include <limits>
#include <optional>
#include <thread>
#include <utility>

namespace numastream::detail {
namespace {

constinit std::atomic<bool> started{false};
constinit std::atomic<pid_t> witness{0};
constinit cpu_mask first_mask;  // Written before `witness` is.

constexpr std::size_t never_imposed = std::numeric_limits<std::size_t>::max();
constinit std::atomic<std::size_t> imposed_cpu_count{never_imposed};
thread_local cpu_mask last_imposed;  // What `follow_process` last found.

// A forked child has no witness and starts none, since little is safe in the child of a process with threads.
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { witness = 0; });

void sleep_for_ever(std::promise<pid_t> identity) {
  pthread_setname_np(pthread_self(), "numastream-mask");
  identity.set_value(gettid());
  for (;;) pause();
}

// It inherits a full signal mask, so that it never takes a signal that is meant for the program.
pid_t start_sleeper() {
  std::promise<pid_t> identity;
  std::future<pid_t> id = identity.get_future();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread(sleep_for_ever, std::move(identity)).detach();
  } catch (const std::exception&) {
    id = {};
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return id.valid() ? id.get() : 0;
}

std::optional<cpu_mask> imposed_mask() noexcept {
  const pid_t thread = witness.load();
  if (thread == 0) return std::nullopt;
  const cpu_mask mask = mask_of_thread(thread);
  // Until the first change, a thread may have CPUs that the witness was never given.
  if (last_imposed_cpu_count() == never_imposed && mask == first_mask) return std::nullopt;
  if (mask.count() != last_imposed_cpu_count()) imposed_cpu_count = mask.count();
  return mask;
}

cpu_mask within(const cpu_mask& wanted, const std::optional<cpu_mask>& imposed) noexcept {
  if (!imposed) return wanted;
  return (wanted & *imposed).any() ? wanted & *imposed : *imposed;
}

}  // namespace

void start_mask_witness(const cpu_mask& job_cpus) {
  // Reading the mask here records any change so far. Otherwise a later change back to the first mask would go unseen.
  if (imposed_mask() || job_cpus.count() == 1 || started.exchange(true)) return;
  const pid_t thread = start_sleeper();
  if (thread == 0) return;
  set_mask_of_thread(thread, job_cpus);
  first_mask = mask_of_thread(thread);
  witness = thread;
}

cpu_mask within_process(const cpu_mask& wanted) noexcept { return within(wanted, imposed_mask()); }

cpu_mask follow_process(const cpu_mask& own) noexcept {
  const std::optional<cpu_mask> imposed = imposed_mask();
  if (!imposed) return own;
  return std::exchange(last_imposed, *imposed) == own ? *imposed : within(own, imposed);
}

std::size_t last_imposed_cpu_count() noexcept { return imposed_cpu_count.load(std::memory_order_relaxed); }

}  // namespace numastream::detail
