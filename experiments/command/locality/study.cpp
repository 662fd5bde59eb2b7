#include "command/locality/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "command/host/host.hpp"
#include "command/locality/input_file.hpp"
#include "command/report/common_parts.hpp"
#include "command/support/progress.hpp"
#include "command/support/shuffled_rounds.hpp"
#include "command/support/text.hpp"
#include "numastream/error.hpp"

namespace numastream::command {
namespace {

std::string label_of(const configuration& setup) { return distinguishing_labels({setup.axes()}).front(); }

json json_of(const configuration& setup) {
  json result;
  for (const auto& [name, value] : setup.axes()) result[name] = value.empty() ? json() : json(value);
  result.update({{"count", setup.count}, {"workers", setup.policy.workers}});
  return result;
}

json json_of(const std::optional<dram_reads>& dram) {
  return {{"dram_local_reads", dram ? json(dram->local) : json()},
          {"dram_remote_reads", dram ? json(dram->remote) : json()}};
}

json csv_row(const configuration& setup, std::uint64_t round, const run_result& run, bool simulated) {
  json row{{"run", round}};
  row.update(json_of(setup));
  if (simulated) {
    row["simulated"] = true;
  } else {
    row.update({{"load_seconds", run.load_seconds},
                {"process_seconds", run.process_seconds},
                {"peak_bytes", or_null(run.peak_bytes)}});
    row.update(json_of(run.dram));
  }
  row.update(command::json_of(run.reads));
  row.erase("traffic");
  row.erase("unknown_share");
  row["answer"] = run.answer;
  if (!simulated) row.update(command::json_of(run.cpu));
  return row;
}

json json_of(const measurements& result, bool simulated) {
  json entry = json_of(result.setup);
  entry.update({{"runs", result.total_seconds.size()}, {"answer", result.answer}});
  if (!simulated) {
    entry.update({{"load_seconds", command::json_of(estimate_median(result.load_seconds))},
                  {"process_seconds", command::json_of(estimate_median(result.process_seconds))},
                  {"total_seconds", command::json_of(estimate_median(result.total_seconds))},
                  {"elements_per_second", static_cast<double>(result.setup.count) / median(result.process_seconds)},
                  {"peak_bytes", or_null(result.peak_bytes)}});
    entry.update(json_of(result.dram));
    entry.update(command::json_of(result.cpu));
  }
  entry.update(command::json_of(result.reads));
  return entry;
}

void require_memory(const study_plan& plan) {
  const configuration& largest = *std::ranges::max_element(plan.configurations, {}, &configuration::memory_needed);
  if (const std::uint64_t available = free_memory_bytes(); largest.memory_needed() > available) {
    throw error(fmt::format("--count {} needs {} of memory for the {} source, but {} is available",
                            format_count(largest.count), format_bytes(static_cast<double>(largest.memory_needed())),
                            name_of(largest.source), format_bytes(static_cast<double>(available))));
  }
}

/// Makes each input file when it is first needed.
class input_files {
 public:
  input_files(std::filesystem::path folder, const topology& machine)
      : folder_(std::move(folder)),
        reader_({.affinity = affinity::node, .stealing = stealing::none, .topology = machine}) {}

  const input_file* prepared_for(const configuration& setup) {
    if (!setup.reads_file()) return nullptr;
    const std::uint64_t bytes = setup.count * sizeof(std::uint64_t);
    if (!files_.contains({setup.count, setup.cache}) && bytes > std::filesystem::space(folder_).available) {
      throw error(fmt::format("the input file needs {}, which is more than is free in {}",
                              format_bytes(static_cast<double>(bytes)), folder_.string()));
    }
    const input_file& file =
        files_.try_emplace({setup.count, setup.cache}, folder_, setup.count, setup.cache, reader_).first->second;
    file.prepare();
    return &file;
  }

 private:
  std::filesystem::path folder_;
  executor reader_;
  std::map<std::pair<std::uint64_t, cache>, input_file> files_;
};

void run_rounds(const study_plan& plan, const topology& machine, const dram_counters& counters, output_folder& folder,
                std::vector<measurements>& results) {
  std::uint64_t work = 0;
  for (const configuration& setup : plan.configurations) work += setup.count;
  progress_bar bar(work * (plan.warmup + plan.runs));
  input_files files(folder.path(), machine);
  shuffled_rounds order(results.size(), plan.seed);
  for (std::uint64_t round = 1; round <= plan.warmup + plan.runs; ++round) {
    for (const std::size_t index : order.next_round()) {
      if (interruption() != 0) return;
      const configuration& setup = results[index].setup;
      const run_result run = run_once(setup, machine, files.prepared_for(setup), counters);
      if (round > plan.warmup) {
        folder.log_run(csv_row(setup, round - plan.warmup, run, machine.simulated()));
        check_answer(results, setup, run.answer);
        results[index].add(run);
      }
      bar.advance(setup.count);
    }
  }
}

}  // namespace

void measurements::add(const run_result& run) {
  if (total_seconds.empty()) dram.emplace();
  dram = dram && run.dram ? std::optional<dram_reads>({dram->local + run.dram->local, dram->remote + run.dram->remote})
                          : std::nullopt;
  load_seconds.push_back(run.load_seconds);
  process_seconds.push_back(run.process_seconds);
  total_seconds.push_back(run.load_seconds + run.process_seconds);
  peak_bytes = std::max(peak_bytes, run.peak_bytes);
  reads += run.reads;
  cpu += run.cpu;
  answer = run.answer;
}

void check_answer(const std::vector<measurements>& earlier, const configuration& setup, const std::string& answer) {
  for (const measurements& other : earlier) {
    if (other.answer.empty() || other.setup.count != setup.count || other.setup.hashes() != setup.hashes()) continue;
    if (other.answer == answer) continue;
    throw error(fmt::format("configurations disagree: ({}) gave {}, but ({}) gave {}", label_of(other.setup),
                            other.answer, label_of(setup), answer));
  }
}

void run_locality(const locality_options& options, const common_options& common) {
  const dram_counters counters;
  const topology machine = load_machine(common.topology);
  const study_plan plan = plan_study(options, machine);
  require_memory(plan);
  output_folder folder(common);
  const host_settings host = host_settings::read(machine);
  json conditions = conditions_of(machine, host);
  conditions.update({{"runs", plan.runs}, {"warmup_runs", plan.warmup}, {"seed", plan.seed}});

  catch_interruptions();
  std::vector<measurements> results;
  results.reserve(plan.configurations.size());
  for (const configuration& setup : plan.configurations) results.push_back({setup});
  const stall_meter stalls;
  const cpu_meter meter(machine);
  std::string failure;
  try {
    run_rounds(plan, machine, counters, folder, results);
  } catch (const std::exception& problem) {
    if (std::ranges::all_of(results, &std::string::empty, &measurements::answer)) throw;
    failure = problem.what();
  }
  study_load load{meter.read()};
  for (const measurements& result : results) load.parts[result.setup.policy.workers] += result.cpu;
  std::erase_if(results, [](const measurements& result) { return result.answer.empty(); });

  report page{.title = common.command_line, .finding = "No run finished.", .notes = opening_notes(machine, host)};
  if (!machine.simulated()) {
    conditions.update({{"longest_stall_seconds", stalls.longest_seconds()}, {"dram_counters", counters.status()}});
    record_load(page, conditions, load);
  }
  if (!results.empty()) describe_study(page, results, machine, load);
  page.sections.push_back(conditions_section(conditions));
  json data{{"simulated", machine.simulated()},
            {"conditions", conditions},
            {"xor_of_digests", json::object()},
            {"configurations", json::array()}};
  for (const measurements& result : results) {
    if (result.setup.hashes()) data["xor_of_digests"][std::to_string(result.setup.count)] = result.answer;
    data["configurations"].push_back(json_of(result, machine.simulated()));
  }
  folder.publish(std::move(page), data, failure);
}

}  // namespace numastream::command
