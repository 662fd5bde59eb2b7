#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "machine/cgroup.hpp"
#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/kernel_files.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
namespace fs = std::filesystem;
using support::fails_with;
using testing::ElementsAre;

std::vector<int> cpus_of(const ns::worker_layout& layout) {
  std::vector<int> cpus;
  for (const auto& worker : layout.workers()) cpus.push_back(worker.cpu);
  return cpus;
}

TEST(topology, describes_a_synthetic_machine) {
  const auto machine = ns::topology::from_synthetic("pack:2 numa:2(memory=1073741824) core:2 pu:2");
  EXPECT_TRUE(machine.simulated());
  ASSERT_EQ(machine.nodes().size(), 4);
  EXPECT_THAT(machine.node(3).cpus, ElementsAre(12, 13, 14, 15));
  EXPECT_EQ(machine.node(3).memory_bytes, 1U << 30U);
  EXPECT_EQ(machine.cpus()[8].package, 1);
  EXPECT_EQ(machine.cpus()[8].core, machine.cpus()[9].core);
  EXPECT_NE(machine.cpus()[9].core, machine.cpus()[10].core);
  EXPECT_LT(machine.distance(1, 1), machine.distance(1, 2));
  EXPECT_THAT([&] { return machine.node(4); }, fails_with("no node 4"));
}

TEST(topology, keeps_the_kernels_sparse_ids) {
  const ns::executor exec(
      {.stealing = ns::stealing::none, .topology = ns::topology::from_synthetic("numa:3(indexes=70,5,9) pu:1")});
  const auto data = ns::range(0, 3 << 16).on(exec).to_array();
  ns::locality_report report;
  EXPECT_EQ(ns::from(data).on(exec).measure(report).count(), data.size());
  EXPECT_THAT(exec.topology().node(70).cpus, ElementsAre(0));
  for (const int node : {5, 9, 70}) EXPECT_NEAR(report.bytes(node, node), 4 << 16, 8192) << report;
}

TEST(topology, refuses_bad_descriptions) {
  setenv("HWLOC_HIDE_ERRORS", "2", 1);  // Newer releases of hwloc also complain, on stderr.
  EXPECT_THAT([] { ns::topology::from_synthetic("nonsense"); }, fails_with("nonsense"));
  EXPECT_THAT([] { ns::topology::from_xml("/no/such.xml"); }, fails_with("/no/such.xml"));
  EXPECT_THAT([] { ns::topology::from_xml(__FILE__); }, fails_with("topology_test.cpp"));
  support::in_child_process([] {
    setenv("HWLOC_SYNTHETIC", "nonsense", 1);
    EXPECT_THAT([] { ns::topology::detect(); }, fails_with("nonsense"));
    setenv("HWLOC_SYNTHETIC", "numa:2 pu:1", 1);
    EXPECT_TRUE(ns::topology::detect().simulated());
  });
}

// These are hwloc's own test machines, which the project does not ship.
TEST(topology, runs_on_the_machines_in_the_topologies_folder) {
  const char* const folder = std::getenv("NUMASTREAM_TEST_TOPOLOGIES");
  if (folder == nullptr) GTEST_SKIP() << "NUMASTREAM_TEST_TOPOLOGIES names no folder of hwloc XML files";
  int machines = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != ".xml") continue;
    SCOPED_TRACE(file.path());
    ++machines;
    const ns::executor exec({.stealing = ns::stealing::none, .topology = ns::topology::from_xml(file.path())});
    const std::vector<int> cpus = cpus_of(exec.layout());
    EXPECT_EQ(std::set(cpus.begin(), cpus.end()).size(), exec.topology().cpus().size());
    const auto data = ns::range_closed(1L, 1L << 23).on(exec).to_array();
    ns::locality_report report;
    EXPECT_EQ(ns::from(data).on(exec).measure(report).sum(), (1L << 22) * ((1L << 23) + 1));
    EXPECT_TRUE(report.simulated());
    const auto has_memory = [&](const ns::cpu_info& cpu) { return exec.topology().node(cpu.node).memory_bytes > 0; };
    if (std::ranges::all_of(exec.topology().cpus(), has_memory)) {
      EXPECT_GT(report.local_share(), 0.95) << report;
    }
    for (const auto& [nodes, bytes] : report.traffic()) EXPECT_FALSE(exec.topology().node(nodes.first).cpus.empty());
  }
  EXPECT_GT(machines, 0);
}

TEST(worker_layout, spreads_over_nodes_and_takes_cores_before_siblings) {
  const auto machine = ns::topology::from_synthetic("numa:2 core:2 pu:2");
  EXPECT_THAT(cpus_of({machine, 2, {}}), ElementsAre(0, 4));
  EXPECT_THAT(cpus_of({machine, 5, {}}), ElementsAre(0, 1, 2, 4, 6));
  EXPECT_THAT(cpus_of({machine, 100, "1-2,7,40"}), ElementsAre(1, 2, 7));
}

TEST(worker_layout, refuses_bad_lists) {
  const auto machine = ns::topology::from_synthetic("numa:2 pu:2");
  for (const char* list : {"", "3-1", "1-", "-1", "a", "0,,1", "0,", "0x1", "99999999999"}) {
    EXPECT_THAT([&] { ns::worker_layout(machine, {}, list); }, fails_with("not a list of CPUs")) << list;
  }
  EXPECT_THAT([&] { ns::worker_layout(machine, {}, "8-9"); }, fails_with("may use: 0-3"));
  EXPECT_THAT([&] { ns::worker_layout(machine, 0, {}); }, fails_with("at least 1 worker"));
}

TEST(cgroup, takes_the_tightest_quota_of_either_version) {
  const fs::path root = fs::path(testing::TempDir()) / ("cgroup" + std::to_string(getpid()));
  const auto write = support::fake_files_in(root);
  const auto quota = [&] { return ns::detail::cgroup_cpu_quota(root / "self", root); };
  write("self", "0::/a/b");
  write("a/b/cpu.max", "max 100000");
  EXPECT_EQ(quota(), std::nullopt);
  write("a/cpu.max", "150000 100000");
  write("cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 1.5);
  write("self", "3:cpuset:/a\n2:cpu,cpuacct:/docker/unseen");
  write("cpu/cpu.cfs_period_us", "100000");
  write("cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(quota(), std::nullopt);
  write("cpu/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(quota(), 0.5);
  fs::remove_all(root);
}

TEST(placement, reads_what_it_writes) {
  for (const auto where : {ns::placement::striped, ns::placement::partitioned, ns::placement::interleaved,
                           ns::placement::caller, ns::placement::inherited, ns::placement::on_node(70)}) {
    EXPECT_EQ(ns::placement::parse(to_string(where)), where);
  }
  for (const char* text : {"", "on_node", "on_node(-1)", "on_node(1", "on_node(x)"}) {
    EXPECT_THAT([&] { ns::placement::parse(text); }, fails_with("not a placement"));
  }
}

TEST(placed_array, is_a_contiguous_range_and_refuses_the_impossible) {
  static_assert(std::ranges::contiguous_range<ns::placed_array<int>>);
  ns::placed_array<int> first = ns::range(0, 3).to_array();
  const ns::placed_array<int> second = std::exchange(first, {});
  EXPECT_TRUE(first.empty());
  EXPECT_THAT(second, ElementsAre(0, 1, 2));
  EXPECT_THAT([] { return ns::range(0, 3).to_array(ns::placement::on_node(999)); }, fails_with("no node 999"));
  EXPECT_THAT([] { return ns::range(0L, 1L << 62).to_array(); }, fails_with("do not fit"));
  EXPECT_THAT([] { return ns::range(0L, 1L << 55).to_array(); }, fails_with("needs 256 PiB more memory"));
}

}  // namespace
