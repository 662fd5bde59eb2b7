#include "numastream/executor.hpp"

#include "machine/fork_guard.hpp"
#include "schedule/executor_state.hpp"

namespace numastream {

executor::executor() : executor(executor_options{}) {}

executor::executor(const executor_options& options) : state_(std::make_shared<detail::executor_state>(options)) {}

const executor& executor::standard() {
  // Never destroyed, so that destructors of statics can still run pipelines.
  static constinit std::atomic<executor*> instance{nullptr};
  return detail::made_once(instance);
}

affinity executor::affinity() const noexcept { return state_->affinity; }
stealing executor::stealing() const noexcept { return state_->stealing; }
placement executor::placement() const noexcept { return state_->placement; }
const worker_layout& executor::layout() const noexcept { return state_->layout; }
std::optional<std::size_t> executor::memory() const noexcept { return state_->memory; }
const std::string& executor::spill_folder() const noexcept { return state_->spill_folder; }

}  // namespace numastream
