#include "command/locality/plan.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "command/support/text.hpp"
#include "numastream/error.hpp"

namespace numastream::command {
namespace {

template <class T>
void default_to(std::vector<T>& axis, std::initializer_list<T> values) {
  if (axis.empty()) axis = values;
}

void add_combinations(std::vector<configuration>& all, const locality_options& options, const topology& machine) {
  const std::vector<policy> policies = options.grid.combinations(machine);
  for (const std::uint64_t count : options.counts) {
    for (const kernel work : options.kernels) {
      for (const source from : options.sources) {
        for (const cache state : options.caches) {
          for (const policy& setting : policies) {
            configuration next{count, work, from, state, setting};
            // Values of an axis that does not apply collapse into one.
            if (!next.reads_file()) next.cache = cache::warm;
            if (!next.holds_array()) next.policy.placement = {};
            const bool possible = work != kernel::gather || next.holds_array();
            if (possible && std::ranges::find(all, next) == all.end()) all.push_back(next);
          }
        }
      }
    }
  }
}

/// Java fills its array from the main thread and ignores homes. The paper's proposal is to enforce locality.
study_plan plan_york(locality_options options, const topology& machine) {
  study_plan plan{{}, options.runs.value_or(200), options.warmup, options.seed};
  default_to(options.counts, {std::uint64_t{1} << 26U, std::uint64_t{1} << 28U});
  options.grid.complete_from({policy_grid::everything().affinities, {placement::caller}, {stealing::any}, {}});
  add_combinations(plan.configurations, options, machine);
  options.sources = {source::array};
  options.grid = {{affinity::node}, {placement::partitioned}, {stealing::none}, options.grid.workers};
  add_combinations(plan.configurations, options, machine);
  std::ranges::sort(plan.configurations, {}, [](const configuration& one) {
    return std::tuple(one.count, one.kernel, one.source, one.cache, one.policy.stealing != stealing::any,
                      one.policy.affinity, one.policy.workers);
  });
  return plan;
}

void restrict_to_simulation(locality_options& options) {
  default_to(options.sources, {source::array});
  require_pinning_to_simulate(options.grid);
  options.grid.complete_from(policy_grid::everything());
  if (options.york) throw error("--preset york measures times, which a simulated machine does not have");
  if (std::ranges::any_of(options.sources, [](source from) { return from != source::array; })) {
    throw error("only --source array can be simulated: the nodes of files and heap objects are the kernel's choice");
  }
  options.runs = options.runs.value_or(1);
  options.warmup = 0;
}

}  // namespace

std::uint64_t configuration::memory_needed() const {
  constexpr std::uint64_t smallest_heap_chunk = 32;
  return holds_array() ? count * (sizeof(std::uint64_t) + (source == source::heap ? smallest_heap_chunk : 0)) : 0;
}

axis_values configuration::axes() const {
  axis_values all{{"count", format_count(count)},
                  {"kernel", name_of(kernel)},
                  {"source", name_of(source)},
                  {"cache", reads_file() ? name_of(cache) : ""}};
  for (const auto& [name, value] : axes_of(policy))
    all.emplace_back(name, name != "placement" || holds_array() ? value : "");
  return all;
}

study_plan plan_study(locality_options options, const topology& machine) {
  if (machine.simulated()) restrict_to_simulation(options);
  default_to(options.sources, {source::array, source::generated, source::file, source::stored});
  default_to(options.kernels, {kernel::sha256});
  default_to(options.caches, {cache::warm});
  const executor standard({.topology = machine});
  default_to(options.grid.workers, {standard.workers()});
  if (options.york) return plan_york(std::move(options), machine);

  default_to(options.counts, {std::uint64_t{1} << 24U});
  options.grid.complete_from({policy_grid::everything().affinities, {standard.placement()}, {standard.stealing()}, {}});
  study_plan plan{{}, options.runs.value_or(5), options.warmup, options.seed};
  add_combinations(plan.configurations, options, machine);
  if (plan.configurations.empty()) throw error("--kernel gather needs a source that is in memory: array, heap or file");
  return plan;
}

}  // namespace numastream::command
