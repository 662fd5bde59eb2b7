#include "command/tune/tune.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "command/report/common_parts.hpp"
#include "command/support/progress.hpp"
#include "command/support/scratch_folder.hpp"
#include "command/support/shuffled_rounds.hpp"
#include "command/support/text.hpp"
#include "command/tune/child_process.hpp"
#include "numastream/error.hpp"

namespace numastream::command {
namespace {

constexpr const char* silent_program =
    "the program wrote no report: it must run a numastream pipeline, keep NUMASTREAM_REPORT in its environment, and "
    "exit normally";

std::vector<trial> plan_trials(policy_grid grid, const topology& machine) {
  policy_grid defaults = policy_grid::everything();
  const std::size_t most = default_workers(machine);
  if (machine.simulated()) {
    require_pinning_to_simulate(grid);
  } else {
    for (std::size_t count = 1; count < most; count *= 2) defaults.workers.push_back(count);
  }
  defaults.workers.push_back(most);
  // What the program does untuned must be among the settings.
  if (executor({.topology = machine}).placement() == placement::inherited)
    defaults.placements.insert(defaults.placements.begin(), placement::inherited);
  grid.complete_from(defaults);
  std::vector<trial> trials;
  for (const policy& setting : grid.combinations(machine)) trials.push_back({setting});
  return trials;
}

/// The path is resolved here, since one such as /dev/stdin would mean another file in the child.
std::filesystem::path checked_input(const std::optional<std::string>& input) {
  if (!input) return no_input;
  if (access(input->c_str(), R_OK) != 0)
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot read --input \"{}\"", *input));
  if (!std::filesystem::is_regular_file(*input))
    throw error(fmt::format("--input \"{}\" must be a regular file, so that every run can read it anew", *input));
  return std::filesystem::canonical(*input);
}

class tuner {
 public:
  tuner(const tune_options& options, const common_options& common, const topology& machine, output_folder& folder)
      : options_(options), topology_file_(common.topology), machine_(machine), folder_(folder) {}

  void run(std::vector<trial>& trials) {
    const std::uint64_t runs = options_.runs.value_or(machine_.simulated() ? 1 : 5);
    const std::uint64_t warmup = machine_.simulated() ? 0 : options_.warmup;
    progress_bar bar(warmup + (runs * trials.size()));
    for (std::uint64_t i = 0; i < warmup && interruption() == 0; ++i) {
      attempt(trials.back().setting);
      bar.advance(1);
    }
    shuffled_rounds order(trials.size(), options_.seed);
    for (std::uint64_t round = 1; round <= runs; ++round) {
      for (const std::size_t index : order.next_round()) {
        trial& runs_so_far = trials[index];
        // After one failure a setting is never ranked, so more runs would be wasted.
        if (round > 1 && runs_so_far.status != trial_status::ok) continue;
        if (interruption() != 0) return;
        const trial latest = attempt(runs_so_far.setting);
        if (interruption() != 0) return;
        log(round, latest);
        runs_so_far.status = latest.status;
        runs_so_far.detail = latest.detail;
        runs_so_far.seen += latest.seen;
        if (latest.status != trial_status::ok) bar.skip(runs - round);
        bar.advance(1);
      }
    }
  }

 private:
  trial attempt(const policy& setting) {
    const scratch_folder scratch;
    const std::filesystem::path output = scratch.path() / "output";
    if (!options_.before.empty()) {
      const child_outcome before = run_child({"/bin/sh", "-c", options_.before}, {}, {output}, std::nullopt);
      if (interruption() != 0) return {setting};
      if (!before.failure.empty()) throw error("--before failed with " + before.failure);
    }
    // A report for each process, in case the program is a script that starts several.
    const scratch_folder reports(scratch.path());
    std::map<std::string, std::string> variables = variables_for(setting);
    variables["NUMASTREAM_REPORT"] = reports.path() / "%h-%p.json";
    if (!topology_file_.empty()) {
      variables["HWLOC_XMLFILE"] = std::filesystem::absolute(topology_file_);
      variables["HWLOC_THISSYSTEM"] = "0";  // An export of this very host would otherwise make a real run.
    }

    const child_files files{output, checked_input(options_.input)};
    const cpu_meter meter(machine_);
    const child_outcome outcome = run_child(options_.program, variables, files, options_.timeout_seconds);
    const cpu_use used = meter.read();
    trial result = judge(setting, outcome, reports.path());
    result.seen.whole.cpu = used;
    return result;
  }

  trial judge(const policy& setting, const child_outcome& outcome, const std::filesystem::path& reports) {
    if (!outcome.failure.empty())
      return {setting, outcome.timed_out ? trial_status::timed_out : trial_status::failed, outcome.failure};
    program_report seen = read_reports(reports);
    if (seen.whole.seconds.empty()) {
      if (!has_reported_ && ++silent_runs_ == 3) throw error(silent_program);
      return {setting, trial_status::no_report};
    }
    has_reported_ = true;
    seen.whole.seconds = {outcome.seconds};
    return {setting, trial_status::ok, "", std::move(seen)};
  }

  void log(std::uint64_t round, const trial& run) {
    const observations& seen = run.seen.whole;
    json row{{"run", round}};
    row.update(json_of(run.setting));
    if (machine_.simulated()) row["simulated"] = true;
    if (!machine_.simulated()) row["seconds"] = seen.seconds.empty() ? json() : json(seen.seconds.front());
    row.update({{"local_share", or_null(seen.reads.local_share())},
                {"status", to_string(run.status)},
                {"detail", run.detail},
                {"program", shell_words(options_.program)}});
    row["unknown_share"] = or_null(seen.reads.unknown_share());
    if (!machine_.simulated()) row.update(json_of(seen.cpu));
    folder_.log_run(row);
  }

  const tune_options& options_;
  std::string topology_file_;
  const topology& machine_;
  output_folder& folder_;
  bool has_reported_ = false;
  int silent_runs_ = 0;
};

std::string why_nothing_is_ranked(const std::vector<trial>& trials) {
  const league all = compare(trials, "");
  if (!all.ranked.empty() || interruption() != 0) return "";
  // The status that came closest to being ranked says most.
  const league::entry& nearest = *std::ranges::max_element(all.unranked, {}, &league::entry::status);
  if (nearest.status == trial_status::no_report) return silent_program;
  return fmt::format("no setting could be ranked ({}: {})", to_string(nearest.status), one_line(nearest.detail));
}

}  // namespace

void run_tune(const tune_options& options, const common_options& common) {
  const topology machine = load_machine(common.topology);
  std::vector<trial> trials = plan_trials(options.grid, machine);
  // With --before, the input need not be there until that command has run.
  if (options.before.empty()) checked_input(options.input);
  output_folder folder(common);
  host_settings host = host_settings::read(machine);

  catch_interruptions();
  std::string failure;
  const cpu_meter meter(machine);
  try {
    tuner(options, common, machine, folder).run(trials);
    failure = why_nothing_is_ranked(trials);
  } catch (const std::exception& problem) {
    if (std::ranges::count(trials, trial_status::ok, &trial::status) == 0) throw;
    failure = problem.what();
  }
  study_load load{meter.read()};
  observations all_runs;
  for (const trial& one : trials) {
    load.parts[one.setting.workers] += one.seen.whole.cpu;
    all_runs += one.seen.whole;
  }
  // The program's own policy counts, since it may be started through numactl.
  if (!all_runs.memory_policies.empty())
    host.memory_policy = fmt::to_string(fmt::join(all_runs.memory_policies, " and "));

  report page{
      .title = common.command_line, .finding = "No setting could be ranked.", .notes = opening_notes(machine, host)};
  json data{{"program", options.program},
            {"input", or_null(options.input)},
            {"simulated", machine.simulated()},
            {"conditions", conditions_of(machine, host)}};
  data.update(describe_trials(page, trials, machine, load));
  if (!machine.simulated()) record_load(page, data["conditions"], load);
  page.sections.push_back(conditions_section(data["conditions"]));
  folder.publish(std::move(page), data, failure);
}

}  // namespace numastream::command
