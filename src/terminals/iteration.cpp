#include "numastream/detail/terminals/iteration.hpp"

#include <atomic>
#include <exception>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "machine/job_limits.hpp"
#include "numastream/error.hpp"
#include "schedule/callback_stack.hpp"
#include "schedule/pass.hpp"
#include "schedule/signal.hpp"

namespace numastream::detail {

struct relay::state {
  struct slot {
    batch ready;
    signal was_read;
  };

  slot& slot_of(std::size_t number) { return slots[number % slots.size()]; }

  // This thread runs callbacks too, so it needs a worker's stack.
  void produce_on_this_thread() noexcept {
    static thread_local state* own = nullptr;
    own = this;
    call_with_stack(stack_bytes, []() noexcept {
      try {
        own->producer();
      } catch (...) {
        own->failure = std::current_exception();
      }
    });
    ended = true;
    news.notify();
  }

  std::size_t stack_bytes = worker_stack_bytes().value;
  std::function<void()> producer;
  std::thread thread;
  std::exception_ptr failure;
  std::vector<slot> slots;  // The consumer may look once something has been posted.
  std::size_t taken = 0;
  std::atomic<std::size_t> posted{0};
  std::atomic<std::size_t> read{0};
  std::atomic<bool> ended{false};
  std::atomic<bool> abandoned{false};
  signal news;
};

relay::relay(std::function<void()> producer) : state_(std::make_unique<state>()) {
  state_->producer = std::move(producer);
}

relay::~relay() {
  state& shared = *state_;
  if (!shared.thread.joinable()) return;
  shared.abandoned = true;
  for (std::size_t number = shared.read; number < shared.posted; ++number) shared.slot_of(number).was_read.notify();
  shared.thread.join();
}

relay::batch relay::next() {
  state& shared = *state_;
  if (shared.read < shared.taken) shared.slot_of(shared.read++).was_read.notify();
  if (!shared.thread.joinable()) {
    if (shared.ended) return {};
    try {
      shared.thread = std::thread([&shared] { shared.produce_on_this_thread(); });
    } catch (const std::system_error& refusal) {
      throw error(std::string("a loop over a stream needs a thread, and none can start (") + refusal.what() +
                  "): use for_each_ordered, which needs none");
    }
  }
  shared.news.wait_until([&] { return shared.posted > shared.taken || shared.ended; });
  if (shared.posted > shared.taken) return shared.slot_of(shared.taken++).ready;
  shared.thread.join();
  if (shared.failure) std::rethrow_exception(shared.failure);
  return {};
}

void relay::make_room(std::size_t batches) { state_->slots = std::vector<state::slot>(batches); }

std::size_t relay::post(const batch& ready) noexcept {
  const std::size_t number = state_->posted;
  state_->slot_of(number).ready = ready;
  ++state_->posted;
  state_->news.notify();
  return number;
}

bool relay::wait_until_read(std::size_t number) noexcept {
  state& shared = *state_;
  shared.slot_of(number).was_read.wait_until([&] { return shared.read > number || shared.abandoned; });
  return !shared.abandoned;
}

bool relay::nested() noexcept { return inside_block(); }

}  // namespace numastream::detail
