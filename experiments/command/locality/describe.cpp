// Turns a study's measurements into its report.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <concepts>
#include <functional>
#include <map>
#include <tuple>

#include "command/locality/study.hpp"
#include "command/report/common_parts.hpp"
#include "command/support/text.hpp"

namespace numastream::command {
namespace {

using group = std::vector<const measurements*>;

/// In order of key.
template <std::invocable<const configuration&> KeyOf>
std::vector<group> grouped(const group& all, KeyOf key_of) {
  std::map<std::remove_cvref_t<std::invoke_result_t<KeyOf, const configuration&>>, group> by_key;
  for (const measurements* one : all) by_key[key_of(one->setup)].push_back(one);
  std::vector<group> groups;
  groups.reserve(by_key.size());
  for (auto& [key, members] : by_key) groups.push_back(std::move(members));
  return groups;
}

/// York's two experiments, on data from memory and from a file, for each size, kernel and cache.
std::vector<group> experiments_of(const group& all) {
  return grouped(all, [](const configuration& setup) {
    return std::tuple(setup.count, setup.kernel, setup.reads_file(), setup.cache);
  });
}

std::vector<group> jobs_of(const group& all) {
  return grouped(all, [](const configuration& setup) { return std::pair(setup.count, setup.kernel); });
}

std::string job_title(const configuration& setup) {
  return fmt::format("{} of {} integers", name_of(setup.kernel), format_count(setup.count));
}

std::string experiment_title(const configuration& setup) {
  return fmt::format("{} {}", job_title(setup),
                     setup.reads_file() ? "from a " + name_of(setup.cache) + " file" : "made in memory");
}

std::vector<std::string> labels_of(const group& members) {
  std::vector<axis_values> axes;
  for (const measurements* one : members) axes.push_back(one->setup.axes());
  return distinguishing_labels(axes);
}

ranking rank_of(const group& members) {
  std::vector<sample> times;
  for (const measurements* one : members) times.push_back(one->compared_seconds());
  return rank(times);
}

/// The fastest configuration of each source.
group best_of_each_source(const group& experiment) {
  group best;
  for (const group& members : grouped(experiment, std::mem_fn(&configuration::source))) {
    best.push_back(*std::ranges::min_element(members, {},
                                             [](const measurements* one) { return median(one->compared_seconds()); }));
  }
  return best;
}

/// The widest significant gap between policies that read the same source in the same way. On a busy machine, they must
/// also have the same number of workers.
std::string policy_finding(const std::vector<group>& experiments, bool busy) {
  const auto contest_of = [busy](const configuration& setup) {
    return std::pair(setup.source, busy ? setup.policy.workers : 0);
  };
  std::string finding;
  double widest = 0;
  for (const group& experiment : experiments) {
    for (const group& rivals : grouped(experiment, contest_of)) {
      if (rivals.size() > 1 && finding.empty()) {
        finding = rivals[0]->total_seconds.size() > 1 ? "no policy was significantly faster than another"
                                                      : "one run is too few to compare policies";
      }
      const ranking order = rank_of(rivals);
      const auto worst =
          std::ranges::find(order.places.rbegin(), order.places.rend(), false, &ranking::place::tied_with_first);
      if (worst == order.places.rend() || worst->time.median / order.places[0].time.median <= widest) continue;
      widest = worst->time.median / order.places[0].time.median;
      const std::vector<std::string> labels = labels_of(rivals);
      finding =
          fmt::format("policy mattered most for the {} source ({}), where \"{}\" was {:.2f} times as fast as \"{}\"",
                      name_of(rivals[0]->setup.source), experiment_title(rivals[0]->setup),
                      labels[order.places[0].index], widest, labels[worst->index]);
    }
  }
  return finding;
}

/// Stored against a loaded array, in the last experiment that has both: that is at the largest size.
std::string stored_finding(const std::vector<group>& experiments) {
  std::string finding;
  for (const group& experiment : experiments) {
    const group best = best_of_each_source(experiment);
    if (best.size() != 2 || !best[0]->setup.reads_file()) continue;
    const measurements& array = *best[0];
    const measurements& stored = *best[1];
    finding = fmt::format("for {}, reading on demand was {:.2f} times as fast as loading an array first",
                          experiment_title(stored.setup), median(array.total_seconds) / median(stored.total_seconds));
    if (!rank_of(best).significant) finding += " (not significant)";
    if (!stored.peak_bytes || !array.peak_bytes) continue;
    finding += fmt::format(", in {} of the memory", format_share(static_cast<double>(*stored.peak_bytes) /
                                                                 static_cast<double>(*array.peak_bytes)));
  }
  return finding;
}

std::string finding_of(const std::vector<group>& experiments, const study_load& load) {
  std::vector<std::string> parts{stored_finding(experiments), policy_finding(experiments, load.busy())};
  std::erase(parts, "");
  if (parts.empty()) {
    const group& last = experiments.back();
    const ranking::place best = rank_of(last).places.front();
    parts.push_back(fmt::format("for {}, the {} source took {}", experiment_title(last[0]->setup),
                                name_of(last[best.index]->setup.source), format_seconds(best.time.median)));
  }
  std::string sentence = fmt::format("{}.", fmt::join(parts, "; "));
  sentence[0] = static_cast<char>(std::toupper(sentence[0]));
  return load.busy() ? load.busy_text() + ", so no conclusion is drawn about workers. " + sentence : sentence;
}

section histograms(const std::vector<group>& experiments) {
  section result{
      "Run times",
      "Cumulative histograms: a curve further to the left is faster, and a steeper one is more predictable."};
  for (const group& members : experiments) {
    const std::vector<std::string> labels = labels_of(members);
    std::vector<labelled_sample> samples;
    samples.reserve(members.size());
    for (std::size_t i = 0; i < members.size(); ++i) samples.push_back({labels[i], members[i]->compared_seconds()});
    const configuration& setup = members[0]->setup;
    std::ranges::move(
        cumulative_histograms(experiment_title(setup),
                              setup.reads_file() ? "Loading and processing time" : "Processing time", samples),
        std::back_inserter(result.figures));
  }
  return result;
}

section heat_maps(const group& all, const topology& machine) {
  section result{"Traffic between nodes",
                 "The most and the least local configuration of each source, by the kernel's account. Local reads lie "
                 "on the diagonal."};
  for (group members : grouped(all, std::mem_fn(&configuration::source))) {
    std::erase_if(members, [](const measurements* one) { return one->reads.known_bytes() == 0; });
    if (members.empty()) continue;
    const auto [least, most] =
        std::ranges::minmax(members, {}, [](const measurements* one) { return one->reads.local_share(); });
    const std::string source = name_of(most->setup.source);
    if (least->reads.local_share() == most->reads.local_share()) {
      result.figures.push_back(traffic_map(source + ": " + most->reads.summary(), most->reads, machine));
      continue;
    }
    const group ends{most, least};
    const std::vector<std::string> labels = labels_of(ends);
    for (std::size_t i = 0; i < ends.size(); ++i) {
      result.figures.push_back(
          traffic_map(fmt::format("{}, {}: {}", source, labels[i], ends[i]->reads.summary()), ends[i]->reads, machine));
    }
  }
  return result;
}

section array_against_stored(const group& all) {
  section result{"Array against stored",
                 "The fastest policy of each source, by its median. Memory is the process's peak resident size, "
                 "without the page cache."};
  for (const group& job : jobs_of(all)) {
    std::vector<bar> times;
    std::vector<bar> memory;
    double longest = 0;
    for (const group& experiment : experiments_of(job)) {
      for (const measurements* best : best_of_each_source(experiment)) {
        const configuration& setup = best->setup;
        const std::string label = name_of(setup.source) + (setup.reads_file() ? ", " + name_of(setup.cache) : "");
        const double total = median(best->total_seconds);
        times.push_back(
            {label, {total - median(best->load_seconds), median(best->load_seconds)}, format_seconds(total)});
        longest = std::max(longest, total);
        const auto peak = static_cast<double>(best->peak_bytes.value_or(0));
        if (best->peak_bytes) memory.push_back({label, {peak}, format_bytes(peak)});
      }
    }
    const std::string title = job_title(job[0]->setup);
    result.figures.push_back(
        bar_chart(title + ": time", time_unit("Median time", longest), times, {"processing", "loading"}));
    if (!memory.empty())
      result.figures.push_back(bar_chart(title + ": memory", {"Peak memory (MiB)", 1.0 / (1 << 20)}, memory));
  }
  return result;
}

/// One table for each size and kernel.
section table_of(const group& job) {
  const configuration& first = job[0]->setup;
  const bool counted = std::ranges::any_of(job, [](const measurements* one) { return one->dram.has_value(); });
  table details{{"source", "affinity", "placement", "stealing", "workers", "load", "process", "95% interval",
                 first.hashes() ? "M hashes/s" : "M elements/s", "memory", "local"},
                {},
                4};
  if (counted) details.headers.emplace_back("DRAM local");
  for (const measurements* one : job) {
    const configuration& setup = one->setup;
    const estimate time = estimate_median(one->process_seconds);
    details.rows.push_back(
        {name_of(setup.source) + (setup.cache == cache::cold ? ", cold" : ""), to_string(setup.policy.affinity),
         setup.holds_array() ? to_string(setup.policy.placement) : no_value, to_string(setup.policy.stealing),
         std::to_string(setup.policy.workers),
         setup.holds_array() ? format_seconds(median(one->load_seconds)) : no_value, format_seconds(time.median),
         format_interval(time), format_digits(static_cast<double>(setup.count) / time.median / 1e6),
         one->peak_bytes ? format_bytes(static_cast<double>(*one->peak_bytes)) : no_value,
         one->reads.local_share_text()});
    if (!counted) continue;
    const dram_reads dram = one->dram.value_or(dram_reads{});
    const auto reads = static_cast<double>(dram.local + dram.remote);
    details.rows.back().push_back(reads > 0 ? format_share(static_cast<double>(dram.local) / reads) : no_value);
  }
  const auto [fewest, most] =
      std::ranges::minmax(job, {}, [](const measurements* one) { return one->total_seconds.size(); });
  const std::size_t runs = most->total_seconds.size();
  return {
      .title = fmt::format("{}: medians of {}{}", job_title(first), fewest->total_seconds.size() < runs ? "up to " : "",
                           plural(runs, "run")),
      .caption = fmt::format("Every run gave the {} {}.", first.hashes() ? "XOR of digests" : "sum", job[0]->answer),
      .details = details,
      .on_terminal = true};
}

}  // namespace

void describe_study(report& page, const std::vector<measurements>& results, const topology& machine,
                    const study_load& load) {
  group all;
  std::vector<traffic> reads;
  traffic total;
  for (const measurements& result : results) {
    all.push_back(&result);
    reads.push_back(result.reads);
    total += result.reads;
  }
  note_unknown_bytes(page, total);
  if (machine.simulated()) return add_simulated_shares(page, labels_of(all), reads, machine);

  if (std::ranges::any_of(all, [](const measurements* one) {
        return one->setup.source == source::heap || one->setup.kernel == kernel::gather;
      })) {
    page.notes.emplace_back(
        "Local shares cover the pass over the array, not the heap objects or gathered elements that it leads to.");
  }
  const std::vector<group> experiments = experiments_of(all);
  page.finding = finding_of(experiments, load) + unknown_share_sentence(total);
  page.sections = {histograms(experiments), heat_maps(all, machine), array_against_stored(all)};
  for (const group& job : jobs_of(all)) {
    page.sections.push_back(table_of(job));
  }
}

}  // namespace numastream::command
