#include "schedule/pass_meters.hpp"

#include <mutex>

#include "machine/fork_guard.hpp"
#include "schedule/process_report.hpp"

namespace numastream::detail {
namespace {

void deliver(const locality_report& addition, const run_settings& settings) {
  static std::mutex mutex;
  const fork_guard guard;
  const std::scoped_lock lock(mutex);
  if (settings.report != nullptr) *settings.report += addition;
  add_to_process_report(settings.name, addition);
}

}  // namespace

meter& pass_meters::start(std::size_t seat, std::size_t worker) {
  if (!meters_[seat]) meters_[seat] = std::make_unique<meter>(executor_.layout.machine().simulated());
  meters_[seat]->worker = worker;
  meters_[seat]->start();
  return *meters_[seat];
}

void pass_meters::publish(const run_settings& settings) const {
  const worker_layout& layout = executor_.layout;
  locality_report addition;
  addition.workers_.resize(layout.workers().size());
  for (const std::unique_ptr<meter>& each : meters_) {
    if (!each) continue;
    addition.workers_[each->worker] = each->activity;
    for (const auto& [nodes, bytes] : each->traffic) addition.traffic_[nodes] += bytes;
    for (const auto& [reason, bytes] : each->unknown) addition.unknown_[reason] += bytes;
  }
  for (std::size_t worker = 0; worker < layout.workers().size(); ++worker) {
    addition.workers_[worker].node = layout.teams()[layout.workers()[worker].team].node;
  }
  deliver(addition, settings);
}

void pass_meters::publish_run(const executor_state& executor, const run_settings& settings, std::size_t seats,
                              std::int64_t nanoseconds) {
  locality_report addition;
  addition.runs_ = 1;
  addition.seconds_ = static_cast<double>(nanoseconds) * 1e-9;
  addition.simulated_ = executor.layout.machine().simulated();
  addition.distances_assumed_ = executor.layout.machine().distances_assumed();
  addition.policies_.push_back({.affinity = executor.affinity,
                                .stealing = executor.stealing,
                                .placement = settings.result_placement.value_or(executor.placement),
                                .workers = seats,
                                .cpus = executor.cpu_list,
                                .memory_policy = to_string(executor.layout.machine().memory_policy())});
  deliver(addition, settings);
}

}  // namespace numastream::detail
