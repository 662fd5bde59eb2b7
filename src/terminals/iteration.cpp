#include "numastream/terminals/iteration.hpp"

#include <atomic>
#include <exception>
#include <thread>

#include "exec/pass.hpp"
#include "exec/signal.hpp"

namespace numastream::detail {

struct relay::state {
  enum class turn : std::uint8_t { consumer, producer, abandoned, ended };

  void hand_to(turn next) {
    whose = next;
    changed.notify();
  }

  turn wait_while(turn current) {
    changed.wait_until([&] { return whose != current; });
    return whose;
  }

  std::function<void()> producer;
  std::thread thread;
  std::exception_ptr failure;
  std::atomic<turn> whose{turn::consumer};
  signal changed;
};

relay::relay(std::function<void()> producer) : state_(std::make_unique<state>()) {
  state_->producer = std::move(producer);
}

relay::~relay() {
  if (!state_->thread.joinable()) return;
  state_->hand_to(state::turn::abandoned);
  state_->thread.join();
}

bool relay::next() {
  state& shared = *state_;
  if (shared.whose == state::turn::ended) return false;
  shared.hand_to(state::turn::producer);
  if (!shared.thread.joinable()) {
    shared.thread = std::thread([&shared] {
      try {
        shared.producer();
      } catch (...) {
        shared.failure = std::current_exception();
      }
      shared.hand_to(state::turn::ended);
    });
  }
  if (shared.wait_while(state::turn::producer) == state::turn::consumer) return true;
  shared.thread.join();
  if (shared.failure) std::rethrow_exception(shared.failure);
  return false;
}

bool relay::offer() {
  state_->hand_to(state::turn::consumer);
  return state_->wait_while(state::turn::consumer) == state::turn::producer;
}

bool relay::nested() noexcept { return inside_block(); }

}  // namespace numastream::detail
