// Turns the trials of a program into its report.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "command/report/common_parts.hpp"
#include "command/support/text.hpp"
#include "command/tune/tune.hpp"

namespace numastream::command {
namespace {

using entry = league::entry;

// A grid has hundreds of settings. The page's table lists them all, and the rest shows the best and the worst.
constexpr std::size_t most_shown = 12;

std::vector<std::string> labels_of(const std::vector<entry>& entries) {
  std::vector<axis_values> axes(entries.size());
  std::ranges::transform(entries, axes.begin(), [](const entry& one) { return axes_of(one.setting); });
  return distinguishing_labels(axes);
}

std::vector<std::size_t> first_places_and_last(const league& all, std::size_t most) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < all.ranked.size(); ++i) {
    if (i + 1 < most || i + 1 == all.ranked.size()) places.push_back(i);
  }
  return places;
}

table with_axes(std::string first, const std::vector<std::string>& rest) {
  table result{{std::move(first), "affinity", "placement", "stealing", "workers"}, {}, 4};
  result.headers.insert(result.headers.end(), rest.begin(), rest.end());
  return result;
}

void add_row(table& to, const std::string& first, const policy& setting, const std::vector<std::string>& rest) {
  std::vector<std::string>& row = to.rows.emplace_back(1, first);
  for (const auto& [name, value] : axes_of(setting)) row.push_back(value);
  row.insert(row.end(), rest.begin(), rest.end());
}

std::string parallelism_text(const entry& one) {
  const std::optional<double> ratio = one.seen.parallelism();
  return ratio ? fmt::format("{:.1f}", *ratio) : no_value;
}

table ranking_table(const league& all, std::size_t most) {
  table result = with_axes("rank", {"median", "95% interval", "against best", "local", "parallelism"});
  for (const std::size_t i : first_places_and_last(all, most)) {
    const entry& one = all.ranked[i];
    const std::string gap =
        fmt::format("+{:.1f}%", 100 * (one.place.time.median / all.ranked[0].place.time.median - 1));
    add_row(result, std::to_string(i + 1), one.setting,
            {format_seconds(one.place.time.median), format_interval(one.place.time),
             i == 0 ? no_value : (one.place.tied_with_first ? "tied, " : "") + gap, one.seen.reads.local_share_text(),
             parallelism_text(one)});
  }
  return result;
}

figure time_bars(const std::string& title, const std::vector<const entry*>& entries,
                 const std::vector<std::string>& labels) {
  std::vector<bar> bars;
  double longest = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const estimate time = entries[i]->place.time;
    bars.push_back({labels[i], {time.median}, format_seconds(time.median), time});
    longest = std::max(longest, time.high);
  }
  return bar_chart(title, time_unit("Median time and 95% interval", longest), bars);
}

/// Other work takes most from the settings with the most workers, so on a busy machine those cannot be compared.
bool is_inconclusive(const league& all, const study_load& load) {
  std::set<std::size_t> counts;
  for (const entry& one : all.ranked) counts.insert(one.setting.workers);
  for (const entry& one : all.unranked) {
    if (one.status == trial_status::timed_out) counts.insert(one.setting.workers);
  }
  return load.busy() && counts.size() > 1;
}

bool has_winner(const league& all, const study_load& load) { return all.significant && !is_inconclusive(all, load); }

std::string comparison_of(const league& all) {
  const std::vector<std::string> labels = labels_of(all.ranked);
  const entry& best = all.ranked.front();
  const std::string time = format_seconds(best.place.time.median);
  if (all.ranked.size() == 1) return fmt::format("Only one setting could be ranked: \"{}\" takes {}.", labels[0], time);
  if (best.seen.seconds.size() == 1) return "One run of each setting is too few to show a significant difference.";
  if (!all.significant) {
    return fmt::format("It is a tie: no difference between the {} settings is significant, at about {} a run.",
                       all.ranked.size(), time);
  }
  const auto ties = static_cast<std::size_t>(
                        std::ranges::count_if(all.ranked, [](const entry& one) { return one.place.tied_with_first; })) -
                    1;
  return fmt::format("The fastest setting is \"{}\", at {}: {:.2f} times as fast as the slowest{}.", labels[0], time,
                     all.ranked.back().place.time.median / best.place.time.median,
                     ties > 0 ? ", and tied with " + plural(ties, "other") : "");
}

std::string finding_of(const league& all, const study_load& load) {
  if (is_inconclusive(all, load))
    return load.busy_text() + ". So no setting is recommended, and no conclusion is drawn about workers.";
  return comparison_of(all) + (load.busy() ? " " + load.busy_text() + "." : "");
}

section histograms(const league& all) {
  const std::vector<std::string> labels = labels_of(all.ranked);
  std::vector<labelled_sample> samples;
  for (const std::size_t i : first_places_and_last(all, 6))
    samples.push_back({fmt::format("{}. {}", i + 1, labels[i]), all.ranked[i].seen.seconds});
  return {"Run times",
          "Cumulative histograms of the best settings and the worst: a curve further to the left is faster.",
          cumulative_histograms("Whole program", "Elapsed time", samples)};
}

section heat_maps(const league& all, const topology& machine) {
  section result{"Traffic between nodes",
                 "Local bytes lie on the diagonal. What callbacks dereference is not covered."};
  for (const std::size_t i : first_places_and_last(all, 2)) {
    const traffic& reads = all.ranked[i].seen.reads;
    if (reads.known_bytes() == 0) continue;
    result.figures.push_back(
        traffic_map(fmt::format("{} setting: {}", i == 0 ? "Fastest" : "Slowest", reads.summary()), reads, machine));
  }
  return result;
}

section leaders(const std::string& title, const league& all, const study_load& load, std::size_t most) {
  const std::vector<std::string> labels = labels_of(all.ranked);
  std::vector<const entry*> shown;
  std::vector<std::string> shown_labels;
  for (const std::size_t i : first_places_and_last(all, most)) {
    shown.push_back(&all.ranked[i]);
    shown_labels.push_back(fmt::format("{}. {}", i + 1, labels[i]));
  }
  return {title,
          finding_of(all, load),
          {time_bars("The best settings and the worst", shown, shown_labels)},
          ranking_table(all, most),
          true};
}

/// After a single run every setting counts as tied, which would pass for more workers not helping.
bool can_judge_workers(const league& all, const study_load& load) {
  return !load.busy() && !all.ranked.empty() && all.ranked[0].seen.seconds.size() > 1;
}

std::string scaling_verdict(const league& all, const study_load& load) {
  if (!can_judge_workers(all, load)) return "To compare numbers of workers, make several runs on an idle machine.";
  const std::size_t enough = all.enough_workers();
  return enough < all.best_by_workers().back()->setting.workers
             ? fmt::format("More workers stop helping beyond {}.", enough)
             : fmt::format("More workers still help at {}, the most that was tried.", enough);
}

void add_scaling(report& page, const league& all, const study_load& load) {
  const std::vector<const entry*> best = all.best_by_workers();
  if (best.size() < 2) return;
  const std::string verdict = scaling_verdict(all, load);
  table details{{"workers", "best median", "speed-up", "CPU time", "other load"}, {}, 0};
  std::vector<std::string> labels;
  for (const entry* one : best) {
    labels.push_back(plural(one->setting.workers, "worker"));
    const cpu_use& cpu = one->seen.cpu;
    details.rows.push_back(
        {std::to_string(one->setting.workers), format_seconds(one->place.time.median),
         load.busy() ? no_value : fmt::format("{:.2f}", best[0]->place.time.median / one->place.time.median),
         format_seconds(cpu.own_cpu_seconds / static_cast<double>(one->seen.seconds.size())),
         cpu.other_load() ? fmt::format("{:.2f} CPUs", *cpu.other_load()) : no_value});
  }
  page.notes.insert(page.notes.begin(), verdict);
  page.sections.push_back(
      {"Workers", verdict, {time_bars("The best setting for each number of workers", best, labels)}, details, true});
}

void add_unranked(report& page, const league& all) {
  section details{.title = "Not ranked", .caption = "", .details = with_axes("status", {"detail"})};
  details.details.text_columns = details.details.headers.size();
  std::map<trial_status, std::vector<const entry*>> by_status;
  for (const entry& one : all.unranked) {
    add_row(details.details, to_string(one.status), one.setting, {one.detail});
    by_status[one.status].push_back(&one);
  }
  for (const auto& [status, entries] : by_status) {
    page.notes.push_back(fmt::format("Not ranked, {}: {}, such as \"{}\"{}{}.", to_string(status),
                                     plural(entries.size(), "setting"), labels_of({*entries[0]})[0],
                                     entries[0]->detail.empty() ? "" : ": ", entries[0]->detail));
  }
  page.sections.push_back(details);
}

json json_of(const league& all, bool timed) {
  json result{{timed ? "ranking" : "settings", json::array()}, {"unranked", json::array()}};
  for (const entry& one : all.ranked) {
    json& item = result.front().emplace_back(command::json_of(one.setting));
    item["runs"] = one.seen.seconds.size();
    if (timed)
      item.update({{"seconds", command::json_of(one.place.time)}, {"tied_with_first", one.place.tied_with_first}});
    if (timed && one.seen.cpu.runs > 0) item.update(command::json_of(one.seen.cpu));
    item.update(command::json_of(one.seen.reads));
    item["parallelism"] = or_null(one.seen.parallelism());
  }
  for (const entry& one : all.unranked) {
    result["unranked"]
        .emplace_back(command::json_of(one.setting))
        .update({{"status", to_string(one.status)}, {"detail", one.detail}});
  }
  return result;
}

json with_conclusions(const league& all, const study_load& load) {
  json result = json_of(all, true);
  result.update({{"significant", all.significant},
                 {"p_value", all.p_value},
                 {"winner", has_winner(all, load) ? command::json_of(all.ranked[0].setting) : json()},
                 {"enough_workers", can_judge_workers(all, load) ? json(all.enough_workers()) : json()}});
  return result;
}

section planned_parallelism(const league& all) {
  section result{.title = "Parallelism of each policy (simulated)",
                 .caption =
                     "The pipelines' work over their longest chain, which bounds the speed-up. The tasks are those of "
                     "that machine, and their times are this one's.",
                 .details = {{"policy", "parallelism"}, {}},
                 .on_terminal = true};
  const std::vector<std::string> labels = labels_of(all.ranked);
  for (std::size_t i = 0; i < labels.size(); ++i)
    result.details.rows.push_back({labels[i], parallelism_text(all.ranked[i])});
  return result;
}

json describe_simulation(report& page, league all, const topology& machine) {
  std::ranges::sort(all.ranked, {}, [](const entry& one) { return one.place.index; });
  std::vector<traffic> reads(all.ranked.size());
  std::ranges::transform(all.ranked, reads.begin(), [](const entry& one) { return one.seen.reads; });
  if (!reads.empty()) add_simulated_shares(page, labels_of(all.ranked), reads, machine);
  if (!reads.empty()) page.sections.push_back(planned_parallelism(all));
  add_unranked(page, all);
  return json_of(all, false);
}

}  // namespace

json describe_trials(report& page, const std::vector<trial>& trials, const topology& machine, const study_load& load) {
  traffic total;
  std::set<std::string> phases;
  for (const trial& one : trials) {
    total += one.seen.whole.reads;
    for (const auto& [name, phase] : one.seen.phases) phases.insert(name);
  }
  note_unknown_bytes(page, total);
  const league whole = compare(trials, "");
  if (machine.simulated()) return describe_simulation(page, whole, machine);

  json data = with_conclusions(whole, load);
  data["export"] = json::object();
  if (has_winner(whole, load)) {
    for (const auto& [name, value] : variables_for(whole.ranked[0].setting)) {
      data["export"][name] = value;
      page.commands.push_back(fmt::format("export {}={}", name, shell_words({value})));
    }
  }
  if (!whole.ranked.empty()) {
    page.finding = finding_of(whole, load) + unknown_share_sentence(total);
    page.sections = {histograms(whole), heat_maps(whole, machine), leaders("Whole program", whole, load, most_shown)};
    add_scaling(page, whole, load);
  }
  data["phases"] = json::array();
  for (const std::string& name : phases) {
    const league phase = compare(trials, name);
    data["phases"].emplace_back(json{{"name", name}}).update(with_conclusions(phase, load));
    if (!phase.ranked.empty())
      page.sections.push_back(leaders(fmt::format("Phase \"{}\"", name), phase, load, most_shown / 2));
  }
  if (whole.ranked.size() > most_shown)
    page.sections.push_back({"All ranked settings", "", {}, ranking_table(whole, whole.ranked.size())});
  add_unranked(page, whole);
  return data;
}

}  // namespace numastream::command
