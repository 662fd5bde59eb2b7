// What resource managers tell a job: Slurm's variables, and exports of the topology.
#include <gmock/gmock.h>
#include <hwloc.h>

#include <filesystem>

#include "numa/kernel.hpp"
#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using testing::ElementsAre;
using testing::HasSubstr;

/// A file such as `lstopo FILE.xml` writes.
class exported {
 public:
  /// Of this host without a description. With `allowed_nodes`, as if inside a cpuset that has only those.
  explicit exported(const char* synthetic = nullptr, const char* allowed_nodes = nullptr, const char* host = nullptr) {
    hwloc_topology_t tree = nullptr;
    hwloc_topology_init(&tree);
    if (synthetic != nullptr) hwloc_topology_set_synthetic(tree, synthetic);
    hwloc_topology_set_flags(tree, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_load(tree);
    if (host != nullptr) hwloc_obj_add_info(hwloc_get_root_obj(tree), "HostName", host);
    if (allowed_nodes != nullptr) {
      hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
      hwloc_bitmap_list_sscanf(nodes, allowed_nodes);
      hwloc_topology_allow(tree, nullptr, nodes, HWLOC_ALLOW_FLAG_CUSTOM);
      hwloc_bitmap_free(nodes);
      // Loading without the flag drops what is not allowed.
      write_and_destroy(tree);
      hwloc_topology_init(&tree);
      hwloc_topology_set_xml(tree, path.c_str());
      hwloc_topology_load(tree);
    }
    write_and_destroy(tree);
  }
  exported(const exported&) = delete;
  exported& operator=(const exported&) = delete;
  ~exported() { std::filesystem::remove(path); }

  const std::string path = testing::TempDir() + "machine" + std::to_string(getpid()) + ".xml";

 private:
  void write_and_destroy(hwloc_topology_t tree) const {
    EXPECT_EQ(hwloc_topology_export_xml(tree, path.c_str(), 0), 0);
    hwloc_topology_destroy(tree);
  }
};

TEST(export_of_this_host, in_the_environment_is_a_real_run_inside_the_mask) {
  support::in_child_process([] {
    const exported host;
    setenv("HWLOC_XMLFILE", host.path.c_str(), 1);
    const int cpu = kernel::allowed_cpus().back();
    kernel::allow_cpus({cpu});
    const ns::executor exec;
    EXPECT_FALSE(exec.topology().simulated());
    EXPECT_THAT(exec.layout().cpus(), ElementsAre(cpu));

    EXPECT_TRUE(ns::topology::from_xml(host.path).simulated());
    setenv("HWLOC_THISSYSTEM", "0", 1);
    EXPECT_TRUE(ns::topology::detect().simulated());
    setenv("HWLOC_THISSYSTEM", "1", 1);
    EXPECT_FALSE(ns::topology::detect().simulated());
    setenv("HWLOC_SYNTHETIC", "numa:3 pu:1", 1);
    EXPECT_TRUE(ns::topology::detect().simulated());
    EXPECT_EQ(ns::topology::detect().nodes().size(), 3);
  });
}

TEST(export_of_this_host, needs_more_than_the_same_name) {
  support::in_child_process([] {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    const exported namesake("numa:2(indexes=900,901) pu:1", nullptr, name.data());
    setenv("HWLOC_XMLFILE", namesake.path.c_str(), 1);
    EXPECT_TRUE(ns::topology::detect().simulated());
  });
}

TEST(export_from_a_cpuset, has_cpus_whose_memory_is_all_remote) {
  const exported inside("pack:4 [numa(memory=1073741824)] pu:2", "1");
  const ns::executor exec({.stealing = ns::stealing::none, .topology = ns::topology::from_xml(inside.path)});
  EXPECT_THAT(exec.topology().node(1).cpus, ElementsAre(2, 3));
  EXPECT_THAT(exec.topology().node(3).cpus, ElementsAre(6, 7));
  EXPECT_EQ(exec.topology().node(3).memory_bytes, 0);
  const auto data = ns::range(0L, 1L << 20).on(exec).to_array();
  ns::locality_report report;
  EXPECT_EQ(ns::from(data).on(exec).measure(report).count(), data.size());
  EXPECT_GT(report.remote_bytes(), 0) << report;
}

TEST(distances, that_nothing_gave_are_marked_as_assumed) {
  const auto report_on = [](const char* description) {
    ns::locality_report report;
    const ns::executor exec({.topology = ns::topology::from_synthetic(description)});
    EXPECT_EQ(ns::range(0, 3).on(exec).measure(report).sum(), 3);
    return report;
  };
  const auto machine = ns::topology::from_synthetic("numa:2 pu:1");
  EXPECT_TRUE(machine.distance_assumed(0, 1));
  EXPECT_FALSE(machine.distance_assumed(1, 1));
  EXPECT_THAT(testing::PrintToString(report_on("numa:2 pu:1")), HasSubstr("distances between nodes are assumed"));
  EXPECT_THAT(report_on("numa:2 pu:1").to_json(), HasSubstr(R"("distances_assumed": true)"));
  EXPECT_FALSE(report_on("numa:1 pu:2").distances_assumed());
}

std::optional<std::size_t> mebibytes_left_by_slurm() {
  for (const auto& limit : ns::job_limits::current().free_memory) {
    if (limit.origin == "Slurm's allocation") return limit.value >> 20U;
  }
  return std::nullopt;
}

TEST(slurm, bounds_memory_without_a_cgroup) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  support::in_child_process([] {
    setenv("SLURM_MEM_PER_NODE", "100", 1);
    EXPECT_THAT(mebibytes_left_by_slurm(), testing::Optional(testing::AllOf(testing::Gt(50), testing::Lt(100))));
    EXPECT_LT(ns::detail::default_budget(), 60U << 20U);
    EXPECT_THAT([] { return ns::range(0L, 1L << 24).to_array(); }, support::fails_with("Slurm's allocation"));
    for (const char* no_limit : {"0", "", "-1", "2G", "99999999999999999999"}) {
      setenv("SLURM_MEM_PER_NODE", no_limit, 1);
      EXPECT_EQ(mebibytes_left_by_slurm(), std::nullopt) << no_limit;
    }
    setenv("SLURM_MEM_PER_CPU", "100", 1);
    setenv("SLURM_CPUS_ON_NODE", "3", 1);
    EXPECT_THAT(mebibytes_left_by_slurm(), testing::Optional(testing::AllOf(testing::Gt(250), testing::Lt(300))));
  });
}

TEST(slurm, bounds_workers_without_a_mask) {
  support::in_child_process([] {
    setenv("SLURM_CPUS_ON_NODE", "8", 1);
    setenv("SLURM_CPUS_PER_TASK", "1", 1);
    EXPECT_EQ(ns::job_limits::current().allocated_cpus.value().value, 8);
    setenv("SLURM_STEP_NUM_TASKS", "8", 1);
    EXPECT_EQ(ns::executor().workers(), 1);
  });
}

}  // namespace
