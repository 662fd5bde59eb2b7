#include "schedule/executor_state.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/environment.hpp"
#include "base/whole_number.hpp"
#include "machine/fork_guard.hpp"
#include "machine/job_limits.hpp"
#include "machine/kernel_policy.hpp"
#include "machine/process_mask.hpp"
#include "numastream/error.hpp"
#include "schedule/arena.hpp"

namespace numastream::detail {
namespace {

// A bad variable throws even where an option overrides it, so that a typing mistake never passes unseen.
template <class T, class Parse>
std::optional<T> setting(const std::optional<T>& option, const char* variable, Parse parse) {
  const char* const text = environment_variable(variable);
  if (text == nullptr) return option;
  try {
    return option.value_or(parse(text));
  } catch (const error& failure) {
    throw error(std::string(variable) + ": " + failure.what());
  }
}

std::size_t parse_workers(const std::string& text) {
  const std::size_t count = whole_number<std::size_t>(text).value_or(0);
  if (count == 0) {
    throw error("\"" + text + "\" is not a number of workers: use a whole number from 1");
  }
  return count;
}

std::string checked_cpu_list(const std::string& text) {
  parse_cpu_list(text);
  return text;
}

std::optional<std::size_t> memory_budget(const executor_options& options) {
  const auto size = setting(options.memory, "NUMASTREAM_MEMORY", [](const char* text) { return memory_size(text); });
  return size ? std::optional(size->bytes()) : std::nullopt;
}

std::string folder_for_spills(const executor_options& options) {
  if (options.spill_folder == "") throw error("the spill folder must have a name");
  return setting(options.spill_folder, "TMPDIR", [](const char* text) { return text; }).value_or("/tmp");
}

// What must be done before any run pins a thread.
void prepare_process() {
  static std::mutex mutex;
  static bool prepared = false;
  const fork_guard guard;
  const std::scoped_lock lock(mutex);
  const cpu_mask cpus = job_cpus().value | mask_of_thread(getpid());
  if (!std::exchange(prepared, true)) size_onetbb_for(cpus);
  start_mask_witness(cpus);
}

worker_layout lay_out_workers(const executor_options& options) {
  prepare_process();
  topology machine = options.topology ? *options.topology : topology::detect();
  std::optional<std::size_t> most = setting(options.workers, "NUMASTREAM_WORKERS", parse_workers);
  if (!machine.simulated()) {
    most = std::min(most.value_or(machine.cpus().size()), 1 + affordable_helpers());
    if (const auto allocated = allocated_cpus()) most = std::min(*most, allocated->value);
  }
  return {std::move(machine), most, setting(options.cpus, "NUMASTREAM_CPUS", checked_cpu_list)};
}

// `--membind` says only where pages may not go, and the topology already leaves that memory out.
placement default_placement(const memory_policy& policy) {
  return policy.nodes.empty() || policy.mode == memory_policy::kind::bind ? placement::striped : placement::inherited;
}

// The teams with a queue, starting with the one that works on the memory nearest to `node`.
std::vector<std::size_t> queues_nearest_first(const worker_layout& layout, int node) {
  const topology& machine = layout.machine();
  std::map<int, std::size_t> team_by_memory;
  for (std::size_t team = 0; team < layout.teams().size(); ++team) {
    const int own = layout.teams()[team].node;
    const int memory = machine.nearest_memory(own);
    if (memory == own || !team_by_memory.contains(memory)) team_by_memory[memory] = team;
  }
  // Among equals each node starts with the next one up, so that thieves spread out.
  const int first = machine.nearest_memory(node);
  std::map<std::tuple<bool, int, bool, int>, std::size_t> ranked;
  for (const auto& [memory, team] : team_by_memory) {
    ranked[{memory != first, machine.distance(node, layout.teams()[team].node), memory < node, memory}] = team;
  }
  std::vector<std::size_t> order;
  order.reserve(ranked.size());
  for (const auto& [rank, team] : ranked) order.push_back(team);
  return order;
}

std::vector<cpu_mask> worker_masks(const worker_layout& layout, affinity policy) {
  std::vector<cpu_mask> masks;
  if (layout.machine().simulated()) return masks;
  for (const worker_layout::worker& worker : layout.workers()) {
    std::span<const int> cpus = layout.cpus();
    if (policy == affinity::node) cpus = layout.teams()[worker.team].cpus;
    if (policy == affinity::core) cpus = {&worker.cpu, 1};
    if (cpus.size() == layout.machine().machine_cpu_count()) return {};
    masks.push_back(mask_of(cpus));
  }
  return masks;
}

}  // namespace

executor_state::executor_state(const executor_options& options)
    : affinity(setting(options.affinity, "NUMASTREAM_AFFINITY", parse_affinity).value_or(affinity::node)),
      stealing(setting(options.stealing, "NUMASTREAM_STEALING", parse_stealing).value_or(stealing::nearest)),
      layout(lay_out_workers(options)),
      placement(setting(options.placement, "NUMASTREAM_PLACEMENT", placement::parse)
                    .value_or(default_placement(layout.machine().memory_policy()))),
      cpu_list(format_cpu_list(layout.cpus())),
      memory(memory_budget(options)),
      spill_folder(folder_for_spills(options)),
      blocks_migration(affinity != affinity::none && !layout.machine().simulated() && layout.teams().size() > 1 &&
                       automatic_balancing_is_on()),
      masks_(worker_masks(layout, affinity)) {
  const topology& machine = layout.machine();
  if (placement.which() == placement::kind::on_node) static_cast<void>(machine.node(placement.node()));

  queue_workers.resize(layout.teams().size());
  for (const worker_layout::team& team : layout.teams()) {
    queues_by_distance.push_back(queues_nearest_first(layout, team.node));
    queue_workers[queues_by_distance.back().front()] += team.size;
  }
  team_by_node_.resize(static_cast<std::size_t>(machine.nodes().back().id) + 1);
  for (const node_info& node : machine.nodes()) {
    team_by_node_[static_cast<std::size_t>(node.id)] = queues_nearest_first(layout, node.id).front();
  }
  worker_by_cpu_.resize(static_cast<std::size_t>(machine.cpus().back().id) + 1);
  for (const cpu_info& cpu : machine.cpus()) {
    const auto own = std::ranges::find(layout.teams(), cpu.node, &worker_layout::team::node);
    if (own != layout.teams().end()) worker_by_cpu_[static_cast<std::size_t>(cpu.id)] = own->first_worker;
  }
  for (std::size_t worker = 0; worker < layout.workers().size(); ++worker) {
    worker_by_cpu_[static_cast<std::size_t>(layout.workers()[worker].cpu)] = worker;
  }
}

std::optional<std::size_t> executor_state::team_for(int node) const noexcept {
  const auto index = static_cast<std::size_t>(node);
  return index < team_by_node_.size() ? team_by_node_[index] : std::nullopt;
}

std::size_t executor_state::closest_worker(int wanted_cpu) const noexcept {
  if (masks_.empty()) return 0;
  const auto cpu = static_cast<std::size_t>(wanted_cpu >= 0 ? wanted_cpu : sched_getcpu());
  return cpu < worker_by_cpu_.size() ? worker_by_cpu_[cpu] : 0;
}

const cpu_mask* executor_state::mask_for(std::size_t worker) const noexcept {
  return masks_.empty() ? nullptr : &masks_[worker];
}

}  // namespace numastream::detail
