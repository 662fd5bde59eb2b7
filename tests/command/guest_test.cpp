// The subcommands on a real multi-node kernel. Each suite runs in the guest that it is named after.

#include <gmock/gmock.h>
#include <numaif.h>
#include <unistd.h>

#include <fstream>

#include "run_command.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;

class guest : public command_test {
 protected:
  /// The local share of each placement and stealing mode, as `tune` sees the subject's scan.
  json tune_scan() {
    return run_for_json(
        "tune --runs 1 --warmup 0 --affinity node --placement partitioned,caller --stealing none,any --workers 16 --",
        {TUNE_SUBJECT, "scans"})["ranking"];
  }

  /// From now on, the program runs as under numactl. Bit `i` of `nodes` stands for node `i`.
  void set_policy(int mode, unsigned long nodes) {
    before_exec = [=] { set_mempolicy(mode, &nodes, 64); };
  }

  json matrix() { return run_for_json("matrix --size 2MiB --runs 1"); }

  void expect_every_source_is_right() {
    const json result = run_for_json(
        "locality --count 100000 --runs 1 --warmup 0 --source array,heap,generated,file,stored --cache warm,cold "
        "--affinity core");
    EXPECT_EQ(result["configurations"].size(), 7);
    EXPECT_EQ(result["xor_of_digests"]["100000"],
              "9adac9f3b56d343bb6cee7821344021d078911dffef09adf11d85d498d424158");  // from Python's hashlib
  }
};
using paper_guest = guest;
using uneven_guest = guest;

double share_of(const json& list, const json& fields) { return the_one(list, fields)["local_share"].get<double>(); }

int verified_cells(const json& matrix) {
  return static_cast<int>(std::count_if(matrix["cells"].begin(), matrix["cells"].end(),
                                        [](const json& cell) { return cell["verified"] == true; }));
}

TEST_F(paper_guest, topology_names_balancing_and_a_quota) {
  std::filesystem::create_directory("/sys/fs/cgroup/limited");
  std::ofstream("/sys/fs/cgroup/limited/cpu.max") << "150000 100000";
  std::ofstream("/sys/fs/cgroup/limited/memory.max") << "256M";
  before_exec = [] { std::ofstream("/sys/fs/cgroup/limited/cgroup.procs") << getpid(); };
  const json result = run_for_json("topology");
  EXPECT_EQ(result["nodes"][3]["cpus"], json({12, 13, 14, 15}));
  EXPECT_EQ(result["nodes"][0]["distances"], json({10, 16, 16, 22}));
  EXPECT_THAT(result["warnings"].get<std::vector<std::string>>(),
              testing::ElementsAre(HasSubstr("emulated"), HasSubstr("quota of 1.5"), HasSubstr("NUMA balancing")));
  expect_refusal("locality --count 2^26", "needs 512 MiB of memory for the array source, but 2");  // Under 256.
}

TEST_F(paper_guest, matrix_verifies_all_sixteen_pairs) {
  const json result = matrix();
  EXPECT_EQ(verified_cells(result), 16);
  EXPECT_TRUE(result["remote_penalty"].is_number());
  EXPECT_THAT(result["finding"], HasSubstr("York's were 18% slower"));
}

TEST_F(paper_guest, javas_array_is_mostly_remote_and_the_proposal_is_all_local) {
  const std::string study = "locality --count 2^20 --source array --affinity core --warmup 0 ";
  const json ours =
      run_for_json(study + "--kernel sum,gather --runs 1 --placement partitioned --stealing none")["configurations"];
  EXPECT_GE(share_of(ours, {{"kernel", "sum"}}), 0.99);
  EXPECT_GE(share_of(ours, {{"kernel", "gather"}}), 0.99);
  // Sixteen emulated CPUs share a few real ones, so a run is shared only roughly evenly between the nodes.
  const json java =
      run_for_json(study + "--kernel openssl --runs 2 --placement caller --stealing any")["configurations"];
  EXPECT_LT(share_of(java, {{"source", "array"}}), 0.6);
}

TEST_F(paper_guest, every_source_is_right) { expect_every_source_is_right(); }

TEST_F(paper_guest, tune_reports_the_kernels_local_shares) {
  const json ranking = tune_scan();
  EXPECT_GE(share_of(ranking, {{"placement", "partitioned"}, {"stealing", "none"}}), 0.99);
  EXPECT_LT(share_of(ranking, {{"placement", "partitioned"}, {"stealing", "any"}}), 0.9);
}

TEST_F(paper_guest, studies_state_membind_and_stay_inside_it) {
  set_policy(MPOL_BIND, 0b0010);
  const json pairs = matrix();
  EXPECT_EQ(verified_cells(pairs), 4);
  EXPECT_EQ(pairs["cells"].size(), 4);
  const json studied =
      run_for_json("locality --count 2^18 --source array --kernel sum --affinity node --runs 1 --warmup 0");
  for (const json& pair : studied["configurations"][0]["traffic"]) EXPECT_EQ(pair["memory_node"], 1);
  for (const json& result : {pairs, studied}) {
    EXPECT_THAT(result["notes"].get<std::vector<std::string>>(),
                testing::Contains("Memory policy in effect: membind=1."));
    EXPECT_EQ(result["conditions"]["distances_assumed"], false);
  }
}

TEST_F(paper_guest, tune_tries_the_placement_that_numactl_asked_for) {
  set_policy(MPOL_PREFERRED, 0b0100);
  const json result =
      run_for_json("tune --runs 1 --warmup 0 --affinity node --stealing none --workers 4 --", {TUNE_SUBJECT, "scans"});
  const json traffic = the_one(result["ranking"], {{"placement", "inherited"}})["traffic"];
  EXPECT_FALSE(traffic.empty());
  for (const json& pair : traffic) EXPECT_EQ(pair["memory_node"], 2);
  EXPECT_THAT(result["notes"].get<std::vector<std::string>>(),
              testing::Contains(HasSubstr("preferred=2. Every placement but \"inherited\" overrides it")));
}

TEST_F(paper_guest, all_of_it_runs_with_calls_denied) {
  deny_numa_calls();
  std::ofstream("/proc/sys/kernel/numa_balancing") << 0;
  EXPECT_EQ(verified_cells(matrix()), 16);
  expect_every_source_is_right();
  EXPECT_EQ(tune_scan()[0]["local_share"], nullptr);
  std::ofstream("/proc/sys/kernel/numa_balancing") << 1;
}

TEST_F(uneven_guest, topology_draws_nodes_without_memory_or_cpus) {
  EXPECT_EQ(run("topology"), 0);
  EXPECT_THAT(out, testing::AllOf(HasSubstr("no memory; the nearest is node"), HasSubstr("of memory, no CPUs")));
}

TEST_F(uneven_guest, matrix_shrinks_its_buffer_for_the_small_node) {
  const json result = run_for_json("matrix --size 80MiB --runs 1");
  EXPECT_EQ(verified_cells(result), 9);
  EXPECT_EQ(the_one(result["cells"], {{"cpu_node", 2}, {"memory_node", 3}})["buffer_bytes"], 80 << 20);
  EXPECT_LE(the_one(result["cells"], {{"cpu_node", 0}, {"memory_node", 1}})["buffer_bytes"], 64 << 20);
}

TEST_F(uneven_guest, memory_without_cpus_is_always_remote) {
  const json all = run_for_json(
      "locality --count 2^20 --runs 1 --kernel sum --source array --placement on_node(3)")["configurations"];
  EXPECT_EQ(share_of(all, {{"affinity", "node"}}), 0);
}

TEST_F(uneven_guest, every_source_is_right) { expect_every_source_is_right(); }

TEST_F(uneven_guest, tune_ranks_every_setting) { EXPECT_EQ(tune_scan().size(), 4); }

TEST_F(uneven_guest, with_calls_denied_matrix_leaves_out_the_memory_that_it_cannot_reach) {
  deny_numa_calls();
  const json result = matrix();
  EXPECT_EQ(the_one(result["cells"], {{"cpu_node", 1}, {"memory_node", 1}})["verified"], true);
  EXPECT_EQ(the_one(result["cells"], {{"cpu_node", 0}, {"memory_node", 3}})["latency_nanoseconds"], nullptr);
  expect_every_source_is_right();
  EXPECT_EQ(tune_scan().size(), 4);
}

}  // namespace
