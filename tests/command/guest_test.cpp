// The subcommands on a real multi-node kernel. Each suite runs in the guest that it is named after.

#include <gmock/gmock.h>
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

  json matrix() { return run_for_json("matrix --size 4MiB --runs 1"); }

  void expect_every_source_is_right() {
    const json result = run_for_json(
        "locality --count 1000,2^17 --runs 1 --warmup 0 --kernel sha256,gather --source "
        "array,heap,generated,file,stored --cache warm,cold --affinity core");
    EXPECT_EQ(result["xor_of_digests"]["1000"], xor_to_1000);
    EXPECT_EQ(
        the_one(result["configurations"], {{"count", 1 << 17}, {"kernel", "gather"}, {"source", "heap"}})["answer"],
        "8590000128");
    EXPECT_EQ(result["configurations"].size(), 2 * (7 + 4));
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
              testing::ElementsAre(HasSubstr("quota of 1.5"), HasSubstr("NUMA balancing")));
  expect_refusal("locality --count 2^26", "but 256 MiB is available");
}

TEST_F(paper_guest, matrix_verifies_all_sixteen_pairs) {
  const json result = matrix();
  EXPECT_EQ(verified_cells(result), 16);
  EXPECT_TRUE(result["remote_penalty"].is_number());
  EXPECT_THAT(result["finding"], HasSubstr("York's were 18% slower"));
}

TEST_F(paper_guest, javas_array_is_a_quarter_local_and_the_proposal_is_all_local) {
  const json all =
      run_for_json("locality --preset york --count 2^22 --kernel sum --runs 3 --warmup 0")["configurations"];
  EXPECT_EQ(all.size(), 13);
  EXPECT_GE(share_of(all, {{"placement", "partitioned"}}), 0.99);
  // Sixteen emulated CPUs share a few real ones, so a node's share of so short a run varies widely.
  EXPECT_LT(share_of(all, {{"source", "array"}, {"placement", "caller"}, {"affinity", "core"}}), 0.6);
}

TEST_F(paper_guest, every_source_is_right) { expect_every_source_is_right(); }

TEST_F(paper_guest, tune_reports_the_kernels_local_shares) {
  const json ranking = tune_scan();
  EXPECT_GE(share_of(ranking, {{"placement", "partitioned"}, {"stealing", "none"}}), 0.99);
  EXPECT_LT(share_of(ranking, {{"placement", "partitioned"}, {"stealing", "any"}}), 0.75);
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
