#include "command/tune/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "numastream/error.hpp"
#include "numastream/locality_report.hpp"

namespace numastream::command {
namespace {

observations observations_in(const nlohmann::json& report) {
  if (report.at("schema_version") != locality_report::schema_version) {
    throw error("the program's report has schema version " + report.at("schema_version").dump() +
                ", which this numastream cannot read");
  }
  observations seen{{report.at("seconds").get<double>()}, {}, {}};
  seen.work_seconds = report.value("work_seconds", 0.0);
  seen.chain_seconds = report.value("chain_seconds", 0.0);
  for (const auto& pair : report.at("traffic")) {
    seen.reads.bytes[{pair.at("worker_node").get<int>(), pair.at("memory_node").get<int>()}] +=
        pair.at("bytes").get<std::uint64_t>();
  }
  for (const auto& part : report.at("unknown"))
    seen.reads.unknown[part.at("reason").get<std::string>()] += part.at("bytes").get<std::uint64_t>();
  for (const auto& used : report.at("policies")) {
    // A program built on an older library does not say.
    seen.memory_policies.insert(used.value("memory_policy", "unknown"));
    for (const auto& [axis, unused] : axes_of({})) {
      const nlohmann::json& value = used.at(axis);
      seen.values_in_effect[axis].insert(value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  return seen;
}

enum class effect : std::uint8_t { none, partial, full };

effect effect_of(const std::string& axis, const std::string& value, const observations& seen) {
  const auto found = seen.values_in_effect.find(axis);
  if (found == seen.values_in_effect.end() || !found->second.contains(value)) return effect::none;
  // Sequential and nested pipelines report one worker under every setting.
  const auto is_asked = [&](const std::string& used) { return used == value || (axis == "workers" && used == "1"); };
  return std::ranges::all_of(found->second, is_asked) ? effect::full : effect::partial;
}

/// A setting that held for only some pipelines is overridden too, unless no value of that axis held for all of them.
void mark_overridden(std::vector<league::entry>& entries) {
  std::map<std::string, effect> needed;
  for (const league::entry& one : entries) {
    for (const auto& [axis, value] : axes_of(one.setting)) {
      needed[axis] = std::max({needed[axis], effect::partial, effect_of(axis, value, one.seen)});
    }
  }
  for (league::entry& one : entries) {
    for (const auto& [axis, value] : axes_of(one.setting)) {
      if (one.status != trial_status::ok || effect_of(axis, value, one.seen) >= needed[axis]) continue;
      one.status = trial_status::overridden;
      one.detail = fmt::format("the program ran with {} {}", axis, fmt::join(one.seen.values_in_effect[axis], " and "));
    }
  }
}

}  // namespace

observations& observations::operator+=(const observations& other) {
  seconds.insert(seconds.end(), other.seconds.begin(), other.seconds.end());
  reads += other.reads;
  memory_policies.insert(other.memory_policies.begin(), other.memory_policies.end());
  cpu += other.cpu;
  work_seconds += other.work_seconds;
  chain_seconds += other.chain_seconds;
  for (const auto& [axis, values] : other.values_in_effect) values_in_effect[axis].insert(values.begin(), values.end());
  return *this;
}

program_report& program_report::operator+=(const program_report& other) {
  whole += other.whole;
  for (const auto& [name, phase] : other.phases) phases[name] += phase;
  return *this;
}

program_report read_reports(const std::filesystem::path& folder) {
  program_report all;
  try {
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
      const nlohmann::json report = nlohmann::json::parse(std::ifstream(path));
      all.whole += observations_in(report);
      for (const auto& phase : report.at("phases")) {
        const auto name = phase.at("name").get<std::string>();
        if (!name.empty()) all.phases[name] += observations_in(phase.at("report"));
      }
    }
  } catch (const nlohmann::json::exception& problem) {
    throw error(fmt::format("the program's report is damaged: {}", problem.what()));
  }
  for (auto& [name, phase] : all.phases) phase.seconds = {std::reduce(phase.seconds.begin(), phase.seconds.end())};
  return all;
}

std::string to_string(trial_status status) {
  constexpr std::array names{"ok", "failed", "timed out", "no report", "overridden", "not run"};
  return names.at(static_cast<std::size_t>(status));
}

std::map<std::string, std::string> variables_for(const policy& setting) {
  std::map<std::string, std::string> variables;
  for (auto [name, value] : axes_of(setting)) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    variables["NUMASTREAM_" + name] = value;
  }
  return variables;
}

std::vector<const league::entry*> league::best_by_workers() const {
  std::vector<const entry*> best;
  const auto workers_of = [](const entry* one) { return one->setting.workers; };
  for (const entry& one : ranked) {
    if (std::ranges::count(best, one.setting.workers, workers_of) == 0) best.push_back(&one);
  }
  std::ranges::sort(best, {}, workers_of);
  return best;
}

std::size_t league::enough_workers() const {
  const std::vector<const entry*> best = best_by_workers();
  return (*std::ranges::find_if(best, [](const entry* one) { return one->place.tied_with_first; }))->setting.workers;
}

league compare(const std::vector<trial>& trials, const std::string& phase) {
  std::vector<league::entry> entries;
  for (const trial& one : trials) {
    if (!phase.empty() && !one.seen.phases.contains(phase)) continue;
    entries.push_back(
        {one.setting, one.status, one.detail, phase.empty() ? one.seen.whole : one.seen.phases.at(phase)});
  }
  mark_overridden(entries);

  league result;
  std::vector<league::entry> eligible;
  std::vector<sample> times;
  for (const league::entry& one : entries) {
    (one.status == trial_status::ok ? eligible : result.unranked).push_back(one);
    if (one.status == trial_status::ok) times.push_back(one.seen.seconds);
  }
  const ranking order = rank(times);
  for (const ranking::place& place : order.places) result.ranked.emplace_back(eligible[place.index]).place = place;
  result.p_value = order.p_value;
  result.significant = order.significant;
  return result;
}

}  // namespace numastream::command
