#include "numastream/exec/run.hpp"

#include <exception>

#include "exec/pass.hpp"
#include "exec/process_report.hpp"

namespace numastream::detail {

void run_settings::complete_from(const run_settings& other) {
  if (!executor) executor = other.executor;
  if (report == nullptr) report = other.report;
  if (name.empty()) name = other.name;
  if (grain == 0) grain = other.grain;
  sequential |= other.sequential;
  unordered &= other.unordered;
}

run::run(const run_settings& settings)
    : settings_(settings),
      executor_(*(settings.executor ? *settings.executor : executor::standard()).state_),
      seats_(settings.sequential || inside_block() ? 1 : executor_.layout.workers().size()),
      measured_(process_report_wanted() || settings.report != nullptr),
      started_at_(measured_ ? now() : 0) {}

run::run(const run& outer, std::size_t seats) noexcept
    : settings_(outer.settings_), executor_(outer.executor_), seats_(seats), internal_(true) {}

run::~run() {
  if (!measured_) return;
  try {
    pass_meters::publish_run(executor_, settings_, seats_, now() - started_at_);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the result matters more than its run's count.
  }
}

const worker_layout& run::layout() const noexcept { return executor_.layout; }

placement run::default_placement() const noexcept { return executor_.placement; }

void run::execute(const block_plan& blocks, locator home_of, block_work work) const {
  if (!measured_) {
    pass(executor_, seats_, blocks, home_of, work, nullptr).complete();
    return;
  }
  pass_meters meters(executor_, seats_);
  pass(executor_, seats_, blocks, home_of, work, &meters).complete();
  meters.publish(settings_);
}

void run::for_each_task(std::size_t count, function_ref<void(std::size_t)> task) const {
  internal().execute(
      block_plan({.size = count}, block_order::any, 1), [](std::size_t) { return home{}; },
      [&](const block& at) {
        for (std::size_t i = at.lo; i < at.hi && at.wanted(); ++i) task(i);
        return true;
      });
}

}  // namespace numastream::detail
