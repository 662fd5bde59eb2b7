#include "numastream/detail/schedule/run.hpp"

#include <exception>

#include "schedule/pass.hpp"
#include "schedule/process_report.hpp"
#include "schedule/supervisor.hpp"

namespace numastream::detail {

void run_settings::complete_from(const run_settings& other) {
  if (!executor) executor = other.executor;
  if (report == nullptr) report = other.report;
  if (name.empty()) name = other.name;
  if (grain == 0) grain = other.grain;
  sequential |= other.sequential;
  unordered &= other.unordered;
  if (other.supervision) add_supervision(*other.supervision);
}

run::run(const run_settings& settings)
    : settings_(settings),
      executor_(*(settings.executor ? *settings.executor : executor::standard()).state_),
      seats_(settings.sequential || inside_block() ? 1 : executor_.layout.workers().size()),
      ranks_(settings.ranks.get()),
      measured_(process_report_wanted() || settings.report != nullptr),
      started_at_(measured_ ? now() : 0),
      own_supervisor_(settings.supervision ? std::make_unique<supervisor>(*settings.supervision, seats_) : nullptr),
      supervisor_(own_supervisor_.get()) {}

run::run(const run& outer, std::size_t seats, rank_link* ranks) noexcept
    : settings_(outer.settings_),
      executor_(outer.executor_),
      seats_(seats),
      ranks_(ranks),
      internal_(true),
      supervisor_(outer.supervisor_) {}

run::~run() {
  for (const std::function<void()>& action : end_actions_) action();
  if (!measured_) return;
  try {
    pass_meters::publish_run(executor_, settings_, seats_, now() - started_at_);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the result matters more than its run's count.
  }
}

const worker_layout& run::layout() const noexcept { return executor_.layout; }

placement run::placement_for(std::optional<placement> asked) const noexcept {
  // A stage's wish for local scratch space is not the program naming a placement, so the memory policy holds.
  const bool overruled =
      executor_.placement == placement::inherited && asked == placement::caller && settings_.result_placement != asked;
  return asked && !overruled ? *asked : executor_.placement;
}

stop_check run::stop() const noexcept {
  return stop_check(supervisor_ != nullptr && supervisor_->has_tokens() ? supervisor_ : nullptr);
}

progress_meter* run::progress() const noexcept { return own_supervisor_ ? supervisor_->progress() : nullptr; }

progress_counter run::count_progress(std::optional<std::uint64_t> total, progress_unit unit) const {
  progress_meter* const progress = this->progress();
  return progress_counter(progress != nullptr && progress->announce(total, unit) ? supervisor_ : nullptr);
}

void run::at_end(std::function<void()> action) const { end_actions_.push_back(std::move(action)); }

void run::execute(const block_plan& blocks, locator home_of, block_work work) const {
  if (supervisor_ == nullptr) return run_pass(blocks, home_of, work);
  stop()();
  progress_meter* const progress = this->progress();
  if (progress == nullptr) return run_pass(blocks, home_of, work);
  progress->begin_phase(blocks.size());
  run_pass(blocks, home_of, [&](const block& at) {
    const bool more = work(at);
    // An ordered run's last block says that no more is wanted even when it was pushed whole.
    if (more || at.last) progress->add_block(at);
    return more;
  });
  progress->end_phase();
}

void run::run_pass(const block_plan& blocks, locator home_of, block_work work) const {
  if (!measured_) {
    pass(executor_, seats_, blocks, home_of, work, nullptr, stop()).complete();
    return;
  }
  pass_meters meters(executor_, seats_);
  pass(executor_, seats_, blocks, home_of, work, &meters, stop()).complete();
  meters.publish(settings_);
}

void run::for_each_task(std::size_t count, function_ref<void(std::size_t)> task) const {
  for_each_task(count, [&](std::size_t index, std::size_t /*seat*/) { task(index); });
}

void run::for_each_task(std::size_t count, function_ref<void(std::size_t, std::size_t)> task) const {
  for_each_task_near(count, [](std::size_t /*index*/) { return home{}; }, task);
}

void run::for_each_task_near(std::size_t count, locator home_of,
                             function_ref<void(std::size_t, std::size_t)> task) const {
  internal().execute(block_plan({.size = count}, block_order::any, 1), home_of, [&](const block& at) {
    for (std::size_t i = at.lo; i < at.hi && at.wanted(); ++i) task(i, at.seat);
    return true;
  });
}

}  // namespace numastream::detail
