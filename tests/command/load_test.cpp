// What the studies record of the machine's other load, and what they then refuse to conclude.

#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "command/locality/study.hpp"
#include "command/report/common_parts.hpp"
#include "command/tune/tune.hpp"
#include "made_up_trial.hpp"
#include "run_command.hpp"

namespace {

namespace ns = numastream;
using namespace ns::command;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Ten seconds on four CPUs, of which other work took this many.
cpu_use with_other_load(double cpus) {
  return {.cpus = 4, .runs = 1, .seconds = 10, .own_cpu_seconds = 10, .other_cpu_seconds = cpus * 10};
}

const study_load quiet{with_other_load(0.1)};
const study_load busy{with_other_load(3)};

TEST(other_load, idle_time_is_that_of_the_usable_cpus_and_includes_waiting_for_disks) {
  const auto idle_ticks = [](const std::string& text, const std::vector<int>& cpus) {
    std::istringstream proc_stat(text);
    const std::optional<double> seconds = idle_seconds(proc_stat, cpus);
    return seconds ? std::lround(*seconds * static_cast<double>(sysconf(_SC_CLK_TCK))) : -1;
  };
  const std::string text =
      "cpu  9 9 9 4100 70 9 9 9 0 0\ncpu0 3 3 3 100 10 3 3 3 0 0\ncpu1 3 3 3 1000 20 3 3 3 0 0\n"
      "cpu10 3 3 3 3000 40 3 3 3 0 0\nintr 5 5\n";
  EXPECT_EQ(idle_ticks(text, {0, 10}), 3150);
  EXPECT_EQ(idle_ticks(text, {1}), 1020);
  EXPECT_EQ(idle_ticks(text, {1, 2}), -1);
  EXPECT_EQ(idle_ticks("cpu0 0 0 0 0 0 0 0 0 0 0\n", {0}), -1);
}

TEST(other_load, busy_is_a_tenth_of_the_cpus_and_more_than_rounding) {
  EXPECT_FALSE(with_other_load(0.39).busy());
  EXPECT_TRUE(with_other_load(0.41).busy());
  const cpu_use between_two_ticks{.cpus = 4, .runs = 1, .seconds = 0.002, .other_cpu_seconds = 0.008};
  EXPECT_FALSE(between_two_ticks.busy());
  cpu_use many;
  for (int run = 0; run < 100; ++run) many += between_two_ticks;
  EXPECT_TRUE(many.busy());
}

TEST(other_load, a_burst_during_one_part_makes_the_study_busy) {
  const study_load load{quiet.whole, {{1, with_other_load(0)}, {4, with_other_load(2)}}};
  ASSERT_TRUE(load.busy());
  EXPECT_THAT(load.busy_text(), HasSubstr("during some runs, other work took 2.0 of the 4 CPUs"));
}

TEST(other_load, is_not_called_quiet_when_it_is_unknown) {
  report page;
  json conditions;
  record_load(page, conditions, {{.cpus = 4, .runs = 1, .seconds = 10, .other_cpu_seconds = std::nullopt}});
  EXPECT_EQ(conditions, json({{"other_load", nullptr}, {"busy", nullptr}}));
  EXPECT_THAT(page.notes, testing::ElementsAre(HasSubstr("may have been busy")));
}

class tune_conclusions : public testing::Test {
 protected:
  void describe(std::vector<trial> trials, const study_load& load) {
    for (trial& one : trials) one.seen.phases["scan"] = one.seen.whole;
    page = {};
    data = describe_trials(page, trials, ns::topology::detect(), load);
  }

  report page;
  json data;
};

TEST_F(tune_conclusions, name_the_winner_of_the_program_and_of_its_phase) {
  describe({honoured({.affinity = ns::affinity::node, .workers = 1}, 2),
            honoured({.affinity = ns::affinity::core, .workers = 1}, 1)},
           quiet);
  EXPECT_EQ(data["winner"]["affinity"], "core");
  EXPECT_EQ(data["phases"][0]["winner"], data["winner"]);
  EXPECT_THAT(page.to_html(), HasSubstr("export NUMASTREAM_AFFINITY=core\n"));
}

TEST_F(tune_conclusions, are_a_tie_when_the_policy_does_not_matter) {
  describe({honoured({.affinity = ns::affinity::node, .workers = 1}, 1.005),
            honoured({.affinity = ns::affinity::core, .workers = 1}, 1)},
           quiet);
  EXPECT_THAT(page.to_text(), AllOf(HasSubstr("tie: no difference"), Not(HasSubstr("export"))));
  EXPECT_EQ(data["winner"], nullptr);
}

TEST_F(tune_conclusions, leave_out_workers_after_a_single_run) {
  std::vector trials{honoured({.workers = 1}, 4), honoured({.workers = 4}, 1)};
  for (trial& one : trials) one.seen.whole.seconds.resize(1);
  describe(trials, quiet);
  EXPECT_THAT(page.to_text(), Not(HasSubstr("stop helping")));
  EXPECT_EQ(data["enough_workers"], nullptr);
}

TEST_F(tune_conclusions, leave_out_workers_on_a_busy_machine) {
  const std::vector trials{honoured({.workers = 1}, 1), honoured({.workers = 2}, 2), honoured({.workers = 4}, 3)};
  describe(trials, quiet);
  EXPECT_THAT(page.to_text(),
              AllOf(HasSubstr("stop helping beyond 1"), HasSubstr("WORKERS=1"), Not(HasSubstr("busy"))));
  EXPECT_EQ(data["enough_workers"], 1);

  describe(trials, busy);
  EXPECT_THAT(page.finding, StartsWith("The machine was busy: other work took 3.0 of the 4 CPUs"));
  EXPECT_THAT(page.to_html(), Not(testing::ContainsRegex("helping|still help|fastest setting|export")));
  EXPECT_EQ(data["ranking"].size(), 3);
  EXPECT_TRUE(data["export"].empty());
  for (const json& league : {data, data["phases"][0]}) {
    EXPECT_EQ(league["enough_workers"], nullptr);
    EXPECT_EQ(league["winner"], nullptr);
  }
}

TEST_F(tune_conclusions, have_no_winner_when_its_rivals_timed_out_on_a_busy_machine) {
  describe({honoured({.workers = 1}, 1),
            honoured({.stealing = ns::stealing::none, .workers = 1}, 2),
            {{.workers = 4}, trial_status::timed_out}},
           busy);
  EXPECT_EQ(data["winner"], nullptr);
}

TEST_F(tune_conclusions, for_one_number_of_workers_come_with_a_warning) {
  describe({honoured({.workers = 4}, 2), honoured({.stealing = ns::stealing::none, .workers = 4}, 1)}, busy);
  EXPECT_THAT(page.finding, AllOf(HasSubstr("fastest setting is \"stealing none\""), HasSubstr("was busy")));
  EXPECT_EQ(data["winner"]["stealing"], "none");
  EXPECT_EQ(data["enough_workers"], nullptr);
}

TEST(locality_conclusions, leave_out_workers_on_a_busy_machine) {
  std::vector<measurements> results;
  for (const std::size_t workers : {1U, 4U}) {
    measurements& result = results.emplace_back(measurements{{.count = 10, .policy = {.workers = workers}}});
    for (const double factor : {0.99, 1.0, 1.01})
      result.add({.process_seconds = factor * static_cast<double>(workers)});
  }
  report page;
  describe_study(page, results, ns::topology::detect(), quiet);
  EXPECT_THAT(page.finding, HasSubstr("\"workers 1\" was 4.00 times as fast"));
  describe_study(page, results, ns::topology::detect(), busy);
  EXPECT_THAT(page.finding, AllOf(StartsWith("The machine was busy"), Not(HasSubstr("times as fast"))));
}

using real_load = command_test;

// More load than the test's own only makes the machine busier, so this holds beside other tests.
TEST_F(real_load, every_study_records_it_and_says_that_the_machine_was_busy) {
  if (!cpu_meter(ns::topology::detect()).read().other_cpu_seconds) GTEST_SKIP() << "/proc/stat does not show the CPUs";
  const auto pin = [cpu = sched_getcpu()] {
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  };
  before_exec = pin;
  const std::jthread other_work([&](const std::stop_token& stop) {
    pin();
    while (!stop.stop_requested()) {
    }
  });
  const auto study = [&](const std::string& words, const std::vector<std::string>& program = {}) {
    SCOPED_TRACE(words);
    const nlohmann::json result = run_for_json(words, program);
    EXPECT_THAT(result["finding"], HasSubstr("The machine was busy"));
    EXPECT_EQ(result["conditions"]["busy"], true);
    EXPECT_THAT(read("runs.csv"),
                testing::ContainsRegex(",cpu_seconds,other_load\n.*,[0-9][-.e0-9]+,[0-9][-.e0-9]+\n$"));
    return result;
  };
  study("matrix --out . --size 4MiB --runs 3");
  study("locality --out . --count 2^19 --runs 2 --warmup 0 --kernel openssl --source generated");
  const nlohmann::json tuned =
      study("tune --out . --runs 1 --warmup 0 --affinity core --placement caller --stealing any -- sh -c",
            {"\"$0\" computes; true", TUNE_SUBJECT});
  EXPECT_GE(tuned["ranking"][0]["cpu_seconds"], 0.19);
  EXPECT_LT(tuned["ranking"][0]["other_load"], 1) << "the program's own time is no other load";
}

}  // namespace
