#include "numastream/interrupt_guard.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "schedule/interrupts.hpp"

namespace numastream {
namespace {

// A handler may not request a stop, which takes a lock and runs callbacks. So it wakes a thread that does.
std::atomic<int> received{0};
sem_t arrival;

void note_signal(int number) {
  int none = 0;
  received.compare_exchange_strong(none, number);
  sem_post(&arrival);
}

class scoped_handler {
 public:
  scoped_handler(int number, unsigned flags) : number_(number) {
    struct sigaction action = {};
    action.sa_handler = note_signal;
    action.sa_flags = static_cast<int>(flags);
    sigaction(number, &action, &previous_);
  }
  scoped_handler(const scoped_handler&) = delete;
  scoped_handler& operator=(const scoped_handler&) = delete;
  ~scoped_handler() { sigaction(number_, &previous_, nullptr); }

 private:
  int number_;
  struct sigaction previous_ = {};
};

void relay_signal(const std::stop_token& retired, const std::stop_source& source) {
  const std::stop_callback wake(retired, [] { sem_post(&arrival); });
  while (received == 0 && !retired.stop_requested()) sem_wait(&arrival);
  if (received != 0) source.request_stop();
}

// Under nohup, and in a program that gives SIGHUP a meaning of its own, it does not mean stop.
bool hangup_would_kill() {
  struct sigaction current = {};
  return sigaction(SIGHUP, nullptr, &current) == 0 && current.sa_handler == SIG_DFL;
}

struct listener {
  listener() {
    if (hangup_would_kill()) hangup.emplace(SIGHUP, SA_RESTART);
  }

  std::stop_source source;
  std::jthread relay{relay_signal, source};
  scoped_handler interrupt{SIGINT, SA_RESTART | SA_RESETHAND};
  scoped_handler terminate{SIGTERM, SA_RESTART};
  std::optional<scoped_handler> hangup;
};

std::mutex mutex;
std::size_t guards = 0;
std::unique_ptr<listener> shared;

}  // namespace

interrupt_guard::interrupt_guard() {
  [[maybe_unused]] static const int initialised = sem_init(&arrival, 0, 0);
  const std::scoped_lock lock(mutex);
  if (guards == 0) shared = std::make_unique<listener>();
  ++guards;
  token_ = shared->source.get_token();
}

interrupt_guard::~interrupt_guard() {
  const std::scoped_lock lock(mutex);
  if (--guards > 0) return;
  shared.reset();
  received = 0;
}

int interrupt_guard::signal() const noexcept {
  detail::deliver_interrupt();
  return token_.stop_requested() ? received.load() : 0;
}

void detail::deliver_interrupt() {
  if (received == 0) return;
  std::unique_lock lock(mutex);
  if (!shared) return;
  std::stop_source source = shared->source;
  lock.unlock();
  source.request_stop();
}

}  // namespace numastream
