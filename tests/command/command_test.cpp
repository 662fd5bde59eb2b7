// topology, matrix and locality on whatever machine this is, and what all subcommands share.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <set>
#include <sstream>

#include "numastream/topology.hpp"
#include "run_command.hpp"
#include "support/sanitizers.hpp"

namespace {

using nlohmann::json;
using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using command = command_test;

bool is_in_memory(const std::filesystem::path& folder) {
  struct statfs disk = {};
  return statfs(folder.c_str(), &disk) == 0 && disk.f_type == TMPFS_MAGIC;
}

TEST_F(command, help_has_an_example_and_json) {
  for (const std::string name : {"topology", "matrix", "locality", "tune"}) {
    EXPECT_EQ(run(name + " --help"), 0);
    EXPECT_THAT(out, testing::AllOf(HasSubstr("Example:\n  numastream " + name), HasSubstr("--json")));
  }
}

TEST_F(command, a_bad_option_gets_one_line_and_leaves_no_files) {
  write_machine("numa:2 core:2 pu:1");
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"locallity", "locallity"},
           {"topology --colour", "--colour"},
           {"topology --topology missing.xml", "missing.xml"},
           {"topology --topology stdout", "stdout"},
           {"matrix --size 12parsecs", "--size"},
           {"matrix --runs 0", "--runs"},
           {"locality --count 0", "--count"},
           {"locality --count 2^99", "2^99"},
           {"locality --count 2^40", "of memory"},
           {"locality --runs -1", "--runs"},
           {"locality --source array,tape", "\"tape\" is not one of array, heap"},
           {"locality --affinity socket", "use none, core or node"},
           {"locality --placement on_node(999)", "no node 999"},
           {"locality --kernel gather --source stored", "in memory"},
           {"locality --preset leeds", "york"},
           {"locality --preset york --source array", "excludes"},
           {"locality --count 10 --out stdout", "stdout"},
           {"locality --topology machine.xml --source stored", "simulated"},
           {"locality --topology machine.xml --affinity none", "simulated"},
           {"tune", "program"},
           {"tune true", "put -- before"},
           {"tune --timeout 0 -- true", "--timeout"},
           {"tune --workers 0 -- true", "--workers"}}) {
    expect_refusal(words, cause);
  }
  EXPECT_FALSE(exists(folder.path() / "results"));
}

TEST_F(command, topology_draws_another_machine) {
  write_machine("pack:2 [numa(memory=4294967296)] core:2 pu:2");
  EXPECT_EQ(run("topology --topology machine.xml"), 0);
  EXPECT_THAT(out, testing::AllOf(HasSubstr("simulated"), HasSubstr("4.00 GiB"), HasSubstr("package 1: [4 5] [6 7]"),
                                  HasSubstr("node 1    20  10")));
  EXPECT_EQ(run_for_json("topology --topology machine.xml")["nodes"][1]["cpus"], json({4, 5, 6, 7}));
}

TEST_F(command, topology_shows_only_what_the_process_may_use) {
  const int cpu = sched_getcpu();
  before_exec = [cpu] {
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  };
  EXPECT_EQ(run_for_json("topology")["conditions"]["cpus"], 1);
  EXPECT_EQ(run("topology"), 0);
  EXPECT_THAT(out, HasSubstr("[" + std::to_string(cpu) + "]"));
}

TEST_F(command, matrix_measures_verified_buffers) {
  const json result = run_for_json("matrix --size 4MiB --runs 2 --out .");
  const json& cell = result["cells"][0];
  EXPECT_EQ(cell["verified"], true);
  EXPECT_EQ(cell["buffer_bytes"], 4 << 20);
  for (const char* key : {"latency_nanoseconds", "thread_bytes_per_second", "node_bytes_per_second"})
    EXPECT_GT(cell[key]["median"], 0);
  EXPECT_THAT(read("report.html"), testing::AllOf(HasSubstr("18%"), HasSubstr("ns per load"), HasSubstr("GB/s")));
}

TEST_F(command, plain_locality_prints_a_table_and_writes_the_xor) {
  ASSERT_EQ(run("locality --count 1000 --runs 2 --out here"), 0) << err;
  EXPECT_EQ(err, "");
  EXPECT_THAT(out, ContainsRegex("hashes/s.*local"));
  EXPECT_EQ(out.find("no memory is remote") != std::string::npos, numastream::topology::detect().nodes().size() == 1);
  const json result = json::parse(read("here/results.json"));
  EXPECT_EQ(result["xor_of_digests"]["1000"], xor_to_1000);
  for (const char* source : {"array", "generated", "file", "stored"}) {
    for (const char* affinity : {"none", "core", "node"}) {
      EXPECT_EQ(the_one(result["configurations"], {{"source", source}, {"affinity", affinity}})["runs"], 2);
    }
  }
  for (const char* key : {"processor", "kernel", "compiler", "version", "hash_kernel", "governor", "huge_pages",
                          "numa_balancing", "longest_stall_seconds", "dram_counters"}) {
    EXPECT_TRUE(result["conditions"].contains(key)) << key;
  }
  EXPECT_EQ(std::ranges::count(read("here/runs.csv"), '\n'), 1 + (12 * 2));
  const std::string page = read("here/report.html");
  EXPECT_THAT(page, testing::AllOf(HasSubstr("Runs finished (%)"), HasSubstr("Peak memory (MiB)"),
                                   Not(ContainsRegex("http:|https:|<script|src=|href="))));
  EXPECT_THAT(page, Not(ContainsRegex("[\" MHV-](nan|inf)[\" MHVh]")));

  std::set<std::string> left;
  for (const auto& file : std::filesystem::directory_iterator(folder.path() / "here"))
    left.insert(file.path().filename());
  EXPECT_THAT(left, testing::ElementsAre("report-figures", "report.html", "results.json", "runs.csv"));
}

TEST_F(command, every_source_and_kernel_gives_the_right_answer) {
  const json result = run_for_json(
      "locality --count 1000 --runs 1 --source array,heap,generated,file,stored --kernel sha256,openssl,sum,gather "
      "--affinity node --placement caller,interleaved --workers 1");
  EXPECT_EQ(result["configurations"].size(), (3 * 2 * 4) + (2 * 3));
  for (const json& one : result["configurations"]) {
    EXPECT_EQ(one["answer"], one["kernel"] == "sum" || one["kernel"] == "gather" ? "500500" : xor_to_1000) << one;
    EXPECT_EQ(one["load_seconds"]["median"] > 0, !one["placement"].is_null()) << one;
  }
}

TEST_F(command, peak_memory_belongs_to_each_configuration) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  const json all =
      run_for_json("locality --count 2^23 --runs 1 --kernel sum --affinity node --workers 2 --source heap,file,stored")
          ["configurations"];
  const auto peak = [&](const char* source) {
    return the_one(all, {{"source", source}})["peak_bytes"].get<double>() / (1 << 20);
  };
  EXPECT_LT(peak("stored"), 40);
  EXPECT_NEAR(peak("file") - peak("stored"), 64, 12);
  EXPECT_GT(peak("heap"), 3 * 64);
}

TEST_F(command, a_cold_cache_is_verified) {
  const std::string words = "locality --count 2^18 --runs 2 --source stored --affinity node --cache warm,cold --out ";
  if (!is_in_memory(folder.path()))
    EXPECT_EQ(the_one(run_for_json(words + ".")["configurations"], {{"cache", "cold"}})["runs"], 2);
  if (!is_in_memory("/dev/shm")) return;
  const numastream::command::scratch_folder in_memory("/dev/shm");
  expect_refusal(words + in_memory.path().string(), "cannot be made cold");
}

TEST_F(command, the_seed_decides_the_order) {
  const auto order = [&](const std::string& seed) {
    EXPECT_EQ(
        run("locality --count 1,2,3,4,5,6,7,8,9 --runs 2 --source generated --affinity none --out . --seed " + seed),
        0);
    std::string counts;
    std::istringstream lines(read("runs.csv"));
    for (std::string line; std::getline(lines, line);) counts += line.starts_with("run") ? "" : line.substr(2, 1);
    return counts;
  };
  const std::string first = order("5");
  EXPECT_NE(first.substr(0, 9), first.substr(9));
  EXPECT_EQ(order("5"), first);
  EXPECT_NE(order("6"), first);
}

TEST_F(command, earlier_results_are_kept) {
  for (const std::string count : {"11", "22", "33"})
    EXPECT_EQ(run("locality --runs 1 --source array --out . --count " + count), 0);
  EXPECT_THAT(read("earlier-1/results.json"), HasSubstr("--count 11"));
  EXPECT_THAT(read("earlier-2/report.html"), HasSubstr("--count 22"));
  EXPECT_THAT(read("results.json"), HasSubstr("--count 33"));
}

TEST_F(command, ctrl_c_still_writes_the_report_and_a_pause_shows_as_a_stall) {
  const pid_t child = start("locality --count 2^16 --runs 1000000 --out .");
  await_lines("runs.csv", 3);
  kill(child, SIGSTOP);
  usleep(300'000);
  kill(child, SIGCONT);
  await_lines("runs.csv", static_cast<int>(std::ranges::count(read("runs.csv"), '\n')) + 50);
  kill(child, SIGINT);
  EXPECT_EQ(finish(child), 130);
  const json result = json::parse(read("results.json"));
  EXPECT_EQ(result["interrupted"], true);
  EXPECT_GT(result["conditions"]["longest_stall_seconds"], 0.2);
  int runs = 0;
  for (const json& one : result["configurations"]) runs += one["runs"].get<int>();
  EXPECT_EQ(runs + 1, std::ranges::count(read("runs.csv"), '\n'));
  EXPECT_THAT(read("report.html"), HasSubstr("Interrupted"));
}

TEST_F(command, output_that_cannot_be_written_is_a_failure) {
  before_exec = [] { dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO); };
  expect_refusal("topology --json", "cannot write to standard output");
}

TEST_F(command, a_terminal_gets_a_progress_bar) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(terminal), 0);
  const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
  before_exec = [screen] { dup2(screen, STDERR_FILENO); };
  EXPECT_EQ(run("locality --count 1000 --runs 1 --source array"), 0);
  close(screen);
  std::string shown;
  for (char c = 0; ::read(terminal, &c, 1) == 1;) shown += c;
  close(terminal);
  EXPECT_THAT(shown, ContainsRegex("#+-+\\] +50% .* 0:00:[0-9]+ left"));
}

TEST_F(command, a_simulation_gives_shares_and_no_times) {
  write_machine("numa:4 core:4 pu:1");
  const json result = run_for_json("locality --topology machine.xml --count 2^23 --kernel sum --out .");
  const auto share = [&](const char* placement, const char* stealing) {
    return the_one(result["configurations"], {{"placement", placement}, {"stealing", stealing}})["local_share"]
        .get<double>();
  };
  EXPECT_EQ(share("partitioned", "none"), 1);
  EXPECT_NEAR(share("caller", "any"), 0.25, 0.12);
  EXPECT_NEAR(share("interleaved", "nearest"), 0.25, 0.02);
  EXPECT_THAT(result["finding"], testing::StartsWith("Simulated"));
  for (const char* file : {"results.json", "runs.csv", "report.html"}) {
    EXPECT_THAT(read(file), testing::AllOf(HasSubstr("simulated"), Not(ContainsRegex("second|[0-9] ms"))));
  }
}

TEST_F(command, studies_say_when_distances_are_assumed) {
  write_machine("numa:2 core:2 pu:1");
  for (const json& result :
       {run_for_json("locality --topology machine.xml --count 1000"),
        run_for_json("tune --topology machine.xml --placement caller --stealing any --", {TUNE_SUBJECT, "scans"})}) {
    EXPECT_EQ(result["conditions"]["distances_assumed"], true);
    EXPECT_THAT(result["notes"].get<std::vector<std::string>>(),
                Contains(HasSubstr("Distances between nodes are assumed")));
  }
}

TEST_F(command, denied_system_calls_are_named_and_leave_shares_unknown) {
  deny_numa_calls();
  EXPECT_THAT(run_for_json("topology")["warnings"].get<std::vector<std::string>>(),
              Contains(HasSubstr("move_pages is denied")));
  EXPECT_EQ(run_for_json("matrix --size 4MiB --runs 1")["cells"][0]["verified"], true);
  const json result = run_for_json("locality --count 1000 --runs 1");
  EXPECT_EQ(result["xor_of_digests"]["1000"], xor_to_1000);
  const json& array = the_one(result["configurations"], {{"source", "array"}, {"affinity", "node"}});
  EXPECT_EQ(array["local_share"], nullptr);
  EXPECT_EQ(array["unknown_bytes"], 8000);
  EXPECT_EQ(run("tune --runs 1 --workers 1 --placement caller --stealing any --", {TUNE_SUBJECT, "scans"}), 0);
  EXPECT_THAT(out, ContainsRegex("unknown.*move_pages"));
}

}  // namespace
