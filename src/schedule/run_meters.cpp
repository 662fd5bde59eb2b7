#include "schedule/run_meters.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "machine/fork_guard.hpp"
#include "schedule/process_report.hpp"

namespace numastream::detail {
namespace {

double in_seconds(std::int64_t nanoseconds) noexcept { return static_cast<double>(nanoseconds) * 1e-9; }

}  // namespace

run_meters::timed_pass::timed_pass(run_meters* meters) noexcept : meters_(meters) {
  if (meters_ != nullptr) meters_->count_serial_time();
}

run_meters::timed_pass::~timed_pass() {
  if (meters_ != nullptr) meters_->serial_since_ = now();
}

run_meters::run_meters(const executor_state& executor, std::size_t seats)
    : executor_(executor), seats_(seats), driver_(executor.layout.machine().simulated()) {
  const worker_layout& layout = executor.layout;
  driver_.simulate_node(layout.teams().front().node);
  for (const worker_layout::worker& each : layout.workers())
    report_.workers_.push_back({.node = layout.teams()[each.team].node});
  started_at_ = serial_since_ = now();
}

meter& run_meters::of_seat(std::size_t seat, std::size_t worker) {
  if (!seats_[seat]) seats_[seat] = std::make_unique<meter>(executor_.layout.machine().simulated());
  seats_[seat]->worker = worker;
  return *seats_[seat];
}

void run_meters::count_serial_time() noexcept {
  const std::int64_t time = now();
  serial_time_ += time - std::exchange(serial_since_, time);
}

locality_report::phase& run_meters::add(const meter::readings& seen) {
  locality_report::phase& own = report_.phase_named(phase_);
  own.read_bytes += seen.bytes[static_cast<std::size_t>(access::read)];
  own.written_bytes += seen.bytes[static_cast<std::size_t>(access::write)];
  for (const auto& [nodes, bytes] : seen.traffic) {
    report_.traffic_[nodes] += bytes;
    (nodes.first == nodes.second ? own.local_bytes : own.remote_bytes) += bytes;
  }
  for (const auto& [reason, bytes] : seen.unknown) {
    report_.unknown_[reason] += bytes;
    own.unknown_bytes += bytes;
  }
  own.work_seconds += in_seconds(seen.work);
  return own;
}

void run_meters::end_pass() {
  std::int64_t work = 0;
  std::int64_t longest_task = 0;
  std::map<const void*, std::int64_t> turns_at;
  for (const std::unique_ptr<meter>& each : seats_) {
    if (!each) continue;
    const meter::readings seen = each->take();
    add(seen);
    locality_report::worker_activity& activity = report_.workers_[each->worker];
    activity.blocks += seen.activity.blocks;
    activity.steals += seen.activity.steals;
    activity.busy_seconds += in_seconds(seen.work);
    work += seen.work;
    longest_task = std::max(longest_task, seen.longest_task);
    for (const auto& [place, time] : seen.turns) turns_at[place] += time;
  }
  // Turns at different places overlap, as the stages of a pipeline do.
  std::int64_t turns = 0;
  for (const auto& [place, time] : turns_at) turns = std::max(turns, time);
  report_.phase_named(phase_).chain_seconds += in_seconds(std::min(longest_task + turns, work));
  serial_since_ = now();  // An unmeasured run would not have done this.
}

void run_meters::end_serial_stretch() {
  count_serial_time();
  driver_.settle();
  meter::readings seen = driver_.take();
  seen.work = std::exchange(serial_time_, 0);
  add(seen).chain_seconds += in_seconds(seen.work);
  serial_since_ = now();
}

std::string_view run_meters::begin_phase(std::string_view name) {
  end_serial_stretch();
  return std::exchange(phase_, name);
}

void run_meters::publish(const run_settings& settings) {
  end_serial_stretch();
  const topology& machine = executor_.layout.machine();
  constexpr std::array order{phase_names::read, phase_names::exchange, phase_names::sort_parts, phase_names::result};
  std::ranges::sort(report_.phases_, {},
                    [&](const locality_report::phase& each) { return std::ranges::find(order, each.name); });
  report_.runs_ = 1;
  report_.seconds_ = in_seconds(now() - started_at_);
  report_.simulated_ = machine.simulated();
  report_.distances_assumed_ = machine.distances_assumed();
  report_.policies_.push_back({.affinity = executor_.affinity,
                               .stealing = executor_.stealing,
                               .placement = settings.result_placement.value_or(executor_.placement),
                               .workers = seats_.size(),
                               .cpus = executor_.cpu_list,
                               .memory_policy = to_string(machine.memory_policy())});

  static std::mutex mutex;
  const fork_guard guard;
  const std::scoped_lock lock(mutex);
  if (settings.report != nullptr) *settings.report += report_;
  add_to_process_report(settings.name, report_);
}

}  // namespace numastream::detail
