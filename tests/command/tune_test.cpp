#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "numastream/memory_policy.hpp"
#include "run_command.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;
using tune = command_test;

const std::string by_affinity = "tune --out . --workers 1 --placement caller --stealing any ";

// Load only makes runs longer, so these are lower bounds. Verdicts are tested on made-up times.
TEST_F(tune, times_each_setting_and_each_phase) {
  const json result =
      run_for_json("tune --out . --workers 1 --placement caller --runs 1 --", {TUNE_SUBJECT, "planted"});
  ASSERT_EQ(result["ranking"].size(), 9);
  for (const json& one : result["ranking"]) {
    const auto seconds_of = [&](const char* phase) {
      const json& ranking = the_one(result["phases"], {{"name", phase}})["ranking"];
      return the_one(ranking, {{"affinity", one["affinity"]}, {"stealing", one["stealing"]}})["seconds"]["median"]
          .get<double>();
    };
    EXPECT_GE(seconds_of("<b>&planted"), one["affinity"] == "core" && one["stealing"] == "any" ? 0.01 : 0.11);
    EXPECT_GE(one["seconds"]["median"], seconds_of("steady") + seconds_of("<b>&planted"));
  }
  EXPECT_THAT(read("report.html"), testing::AllOf(HasSubstr("&lt;b&gt;&amp;planted"), Not(HasSubstr("<b>"))));
}

TEST_F(tune, does_not_rank_failures_or_timeouts) {
  const json result = run_for_json(by_affinity + "--runs 2 --timeout 2 --", {TUNE_SUBJECT, "fragile"});
  EXPECT_EQ(the_one(result["ranking"], json::object())["affinity"], "node");
  EXPECT_EQ(the_one(result["unranked"], {{"status", "failed"}})["detail"], "exit status 3: =cmd|<script>");
  EXPECT_EQ(the_one(result["unranked"], {{"status", "timed out"}})["affinity"], "core");
  EXPECT_THAT(read("report.html"), Not(HasSubstr("<script>")));
}

TEST_F(tune, does_not_rank_a_setting_that_the_program_overrode) {
  const std::string words = "tune --runs 1 --workers 1 --placement caller --affinity node ";
  const json result = run_for_json(words + "--", {TUNE_SUBJECT, "overrides"});
  EXPECT_EQ(the_one(result["ranking"], json::object())["stealing"], "none");
  EXPECT_EQ(the_one(result["unranked"], {{"stealing", "any"}})["status"], "overridden");
  expect_refusal(words + "--stealing any --", "the program ran with stealing none", {TUNE_SUBJECT, "overrides"});
}

TEST_F(tune, fails_when_there_is_nothing_to_rank) {
  expect_refusal("tune -- true", "wrote no report");
  expect_refusal(by_affinity + "--affinity node -- true", "wrote no report");
  expect_refusal(by_affinity + "--", "Killed", {TUNE_SUBJECT, "crashes"});
  expect_refusal("tune -- ./missing", "cannot run ./missing");
  expect_refusal("tune --before false --", "--before failed", {TUNE_SUBJECT, "sleeps"});
  expect_refusal("tune -- sh -c", "damaged", {"echo '{\"runs' >\"$NUMASTREAM_REPORT\""});
}

TEST_F(tune, passes_arguments_untouched_and_without_a_shell) {
  const std::vector<std::string> odd{"$(touch hacked)", "[a,b]", "",          "--",     "--runs",
                                     "matrix",          "%%",    "a b;\"c\"", "\xff<i>"};
  std::vector<std::string> program{TUNE_SUBJECT, "echoes", "arguments"};
  std::string expected;
  for (const std::string& word : odd) expected += program.emplace_back(word) + '\n';
  ASSERT_EQ(run(by_affinity + "--runs 1 --", program), 0) << err;
  EXPECT_EQ(read("arguments"), expected);
  EXPECT_FALSE(exists(folder.path() / "hacked"));
  EXPECT_THAT(read("report.html"), Not(HasSubstr("<i>")));
  EXPECT_THAT(read("runs.csv"), HasSubstr("'a b;\"\"c\"\"'"));
}

TEST_F(tune, runs_the_before_command_each_time) {
  ASSERT_EQ(run(by_affinity + "--runs 2 --before", {"echo >>count", "--", TUNE_SUBJECT, "echoes", "/dev/null"}), 0)
      << err;
  EXPECT_EQ(read("count").size(), 1 + (3 * 2));
}

TEST_F(tune, gives_every_run_the_whole_input) {
  std::ofstream(folder.path() / "rows") << "row\n";
  const auto seen_with = [&](std::vector<std::string> words) {
    std::filesystem::remove(folder.path() / "seen");
    words.insert(words.end(), {"--", "sh", "-c", "cat >>seen; exec \"$0\" echoes /dev/null", TUNE_SUBJECT});
    EXPECT_EQ(run(by_affinity + "--affinity node --runs 2", words), 0) << err;
    return read("seen");
  };
  EXPECT_EQ(seen_with({"--input", "rows"}), "row\nrow\nrow\n");
  EXPECT_EQ(json::parse(read("results.json"))["input"], "rows");
  EXPECT_EQ(seen_with({"--input", "made", "--before", "echo new >made"}), "new\nnew\nnew\n");

  before_exec = [] { dup2(open("rows", O_RDONLY), STDIN_FILENO); };
  EXPECT_EQ(seen_with({"--input", "/dev/stdin"}), "row\nrow\nrow\n");
  EXPECT_EQ(seen_with({}), "");
}

TEST_F(tune, refuses_an_input_that_not_every_run_could_read) {
  ASSERT_EQ(mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  expect_refusal("tune --input pipe -- true", "must be a regular file");
  expect_refusal("tune --input . -- true", "must be a regular file");
  expect_refusal("tune --input missing -- true", "cannot read --input \"missing\"");
  EXPECT_FALSE(exists(folder.path() / "results"));
  expect_refusal("tune --input missing --before true -- true", "cannot read --input \"missing\"");
}

TEST_F(tune, adds_up_the_processes_of_a_script) {
  const json result = run_for_json(by_affinity + "--runs 1 -- sh -c", {"\"$0\" scans && \"$0\" scans", TUNE_SUBJECT});
  const json& first = result["ranking"][0];
  EXPECT_EQ(first["local_bytes"].get<int>() + first["remote_bytes"].get<int>() + first["unknown_bytes"].get<int>(),
            2 * 2 * (16 << 20));  // Each writes an array and reads it.
}

TEST_F(tune, ctrl_c_ends_the_program_and_writes_the_report) {
  const pid_t child =
      start(by_affinity + "--warmup 0 -- sh -c",
            {"echo $$ >>pids; [ $(wc -l <pids) -le 3 ] || exec sleep 600; exec \"$0\" sleeps", TUNE_SUBJECT});
  await_lines("pids", 4);
  kill(child, SIGINT);
  EXPECT_EQ(finish(child), 130);
  EXPECT_EQ(json::parse(read("results.json"))["ranking"].size(), 3);
  const std::string pids = read("pids");
  EXPECT_FALSE(
      std::filesystem::exists("/proc/" + std::to_string(std::stoi(pids.substr(pids.rfind('\n', pids.size() - 2))))));
}

TEST_F(tune, simulates_another_machine) {
  write_machine("numa:4 core:2 pu:1");
  const json result = run_for_json("tune --topology machine.xml --", {TUNE_SUBJECT, "scans"});
  EXPECT_EQ(
      the_one(result["settings"], {{"placement", "partitioned"}, {"stealing", "none"}, {"workers", 8}})["local_share"],
      1);
  EXPECT_THAT(out, Not(HasSubstr("seconds")));
}

TEST_F(tune, simulates_even_an_export_of_this_host) {
  write_machine();
  run_for_json("tune --topology machine.xml --placement caller --stealing any -- sh -c",
               {"\"$0\" scans; cat \"${NUMASTREAM_REPORT%/*}\"/* >report", TUNE_SUBJECT});
  EXPECT_EQ(json::parse(read("report"))["simulated"], true);
}

TEST_F(tune, states_the_programs_memory_policy_and_not_its_own) {
  if (numastream::memory_policy::current() != numastream::memory_policy{}) GTEST_SKIP() << "needs the default policy";
  for (const auto& [mode, policy] : {std::pair("scans", "default"), {"sets-policy", "localalloc"}}) {
    ASSERT_EQ(run(by_affinity + "--affinity node --runs 1 --warmup 0 --", {TUNE_SUBJECT, mode}), 0);
    EXPECT_THAT(out, HasSubstr(std::string("Memory policy in effect: ") + policy + ".\n"));
    EXPECT_EQ(json::parse(read("results.json"))["conditions"]["memory_policy"], policy);
  }
}

}  // namespace
