#pragma once

#include <benchmark/benchmark.h>

#include <concepts>
#include <cstdio>
#include <map>
#include <string>
#include <utility>
#include <vector>

/// Times entrants side by side with Google Benchmark, checks their answers, and prints ratios of their medians.
class contest : public benchmark::ConsoleReporter {
 public:
  contest() : ConsoleReporter(OO_None) {}

  template <std::invocable Job>
  void enter(const std::string& name, Job job, std::invoke_result_t<Job> expected) {
    benchmark::RegisterBenchmark(name.c_str(),
                                 [this, job, expected](benchmark::State& state) {
                                   for ([[maybe_unused]] const auto iteration : state) {
                                     if (job() == expected) continue;
                                     all_right_ = false;
                                     state.SkipWithError("wrong answer");
                                     break;
                                   }
                                 })
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }

  /// Asks for a line that says how many times as fast as `peer` `ours` is.
  void compare(const std::string& ours, const std::string& peer) { comparisons_.emplace_back(ours, peer); }

  /// Returns the exit status. Google Benchmark's own options override the defaults here.
  int run(int argc, char** argv) {
    std::vector<std::string> words{argv[0], "--benchmark_repetitions=9", "--benchmark_min_time=0.1",
                                   "--benchmark_enable_random_interleaving=true",
                                   "--benchmark_display_aggregates_only=true"};
    words.insert(words.end(), argv + 1, argv + argc);
    std::vector<char*> arguments;
    arguments.reserve(words.size());
    for (std::string& word : words) arguments.push_back(word.data());
    argc = static_cast<int>(arguments.size());
    benchmark::Initialize(&argc, arguments.data());
    if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 2;
    benchmark::RunSpecifiedBenchmarks(this);
    for (const auto& [ours, peer] : comparisons_) {
      if (!medians_.contains(ours) || !medians_.contains(peer)) continue;
      std::printf("%s is %.2f times as fast as %s\n", ours.c_str(), medians_[peer] / medians_[ours], peer.c_str());
    }
    return all_right_ ? 0 : 1;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
      medians_[run.run_name.function_name] = run.GetAdjustedRealTime();
      ConsoleReporter::ReportRuns({run});
    }
  }

 private:
  std::vector<std::pair<std::string, std::string>> comparisons_;
  std::map<std::string, double> medians_;
  bool all_right_ = true;
};
