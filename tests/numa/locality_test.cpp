#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "numa/guest.hpp"
#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/deny_system_calls.hpp"
#include "support/rendezvous.hpp"

namespace {

namespace ns = numastream;
using testing::ElementsAre;
using namespace guest;

// The share of pages that a callback saw from their own node. The report must agree within 3 points, cell by cell.
double local_share(std::span<const u64> data, const ns::executor& exec, bool ordered = false) {
  const std::vector<int> homes = kernel::nodes_of(data.data(), data.size_bytes());
  std::vector<int> readers(homes.size(), -1);
  ns::locality_report report;
  auto pages = ns::from(data).on(exec).measure(report).map([&](u64 value) {
    if (value % per_page == 0) readers[value / per_page] = kernel::current_node();
    return value;
  });
  if (ordered) {
    EXPECT_FALSE(pages.any_match([](u64 value) { return value == UINT64_MAX; }));
  } else {
    EXPECT_EQ(pages.sum(), data.size() * (data.size() - 1) / 2);
  }

  std::map<std::pair<int, int>, double> seen;
  double local = 0;
  for (std::size_t page = 0; page < homes.size(); ++page) {
    seen[{readers[page], homes[page]}] += 1.0 / static_cast<double>(homes.size());
    if (readers[page] == homes[page]) local += 1.0 / static_cast<double>(homes.size());
  }
  const auto total = static_cast<double>(data.size_bytes());
  EXPECT_EQ(report.total_bytes(), data.size_bytes());
  EXPECT_FALSE(report.simulated());
  EXPECT_NEAR(static_cast<double>(report.local_bytes()) / total, local, 0.03) << report;
  for (const auto& [nodes, expected] : seen) {
    EXPECT_NEAR(static_cast<double>(report.bytes(nodes.first, nodes.second)) / total, expected, 0.03) << report;
  }
  std::cout << "local share by the kernel " << local << ", by the report " << *report.local_share() << '\n';
  return local;
}

void migrate(std::span<u64> data, const std::function<int(std::size_t page)>& target) {
  std::vector<void*> pages = kernel::pages_of(data.data(), data.size_bytes());
  std::vector<int> targets(pages.size());
  std::vector<int> status(pages.size());
  for (std::size_t page = 0; page < pages.size(); ++page) targets[page] = target(page);
  // A page that the kernel is busy with stays behind.
  for (int tries = 0; tries < 10 && kernel::nodes_of(data.data(), data.size_bytes()) != targets; ++tries) {
    ASSERT_GE(move_pages(0, pages.size(), pages.data(), targets.data(), status.data(), MPOL_MF_MOVE), 0);
  }
}

TEST(paper, topology_matches_the_guest) {
  const ns::topology machine = ns::topology::detect();
  ASSERT_EQ(machine.nodes().size(), 4);
  EXPECT_THAT(machine.node(2).cpus, ElementsAre(8, 9, 10, 11));
  EXPECT_EQ(machine.distance(0, 1), 16);
  EXPECT_EQ(machine.distance(0, 3), 22);
  EXPECT_FALSE(machine.distances_assumed());
  EXPECT_FALSE(machine.simulated());
}

TEST(paper, placements_put_pages_where_they_say) {
  const ns::executor exec;
  const auto parts = numbers(exec, ns::placement::partitioned);
  EXPECT_TRUE(std::ranges::is_sorted(kernel::nodes_of(parts.data(), count * sizeof(u64))));
  const auto quarters = ElementsAre(share(0, .25), share(1, .25), share(2, .25), share(3, .25));
  EXPECT_THAT(shares_of(parts), quarters);

  for (const ns::placement where : {ns::placement::striped, ns::placement::interleaved}) {
    const auto mixed = numbers(exec, where);
    EXPECT_THAT(shares_of(std::span(mixed).first(count / 4)), quarters);
  }
  EXPECT_THAT(shares_of(numbers(exec, ns::placement::on_node(3), 1000)), ElementsAre(share(3, 1)));
  EXPECT_THAT(shares_of(numbers(ns::executor({.cpus = "4-8"}), ns::placement::partitioned)),
              ElementsAre(share(1, .8), share(2, .2)));
  std::thread([&] {
    kernel::allow_cpus({9});
    EXPECT_THAT(shares_of(numbers(exec, ns::placement::caller)), ElementsAre(share(2, 1)));
  }).join();
  const auto filtered = ns::range(u64{0}, count).filter([](u64 x) { return x < count / 2; }).to_array();
  EXPECT_THAT(shares_of(filtered), quarters);
}

TEST(paper, partitioned_without_stealing_is_local) {
  for (const ns::affinity affinity : {ns::affinity::core, ns::affinity::node}) {
    const ns::executor exec({.affinity = affinity, .stealing = ns::stealing::none});
    EXPECT_GE(local_share(numbers(exec, ns::placement::partitioned), exec), 0.99);
    EXPECT_GE(local_share(numbers(exec, ns::placement::partitioned, 1'000'003), exec), 0.99);
  }
}

TEST(paper, ordered_runs_without_stealing_are_local) {
  const ns::executor exec({.stealing = ns::stealing::none});
  EXPECT_GE(local_share(numbers(exec, ns::placement::partitioned), exec, true), 0.99);
  EXPECT_GE(local_share(numbers(exec, ns::placement::striped), exec, true), 0.99);
}

// Emulated CPUs share a few real ones, and whichever gets one steals from the others. So there are several tries.
double share_nearest_to(double expected, double tolerance, ns::placement where, ns::stealing stealing) {
  const ns::executor exec({.stealing = stealing});
  const auto data = numbers(exec, where, 4 * count);
  double share = local_share(data, exec);
  for (int tries = 1; tries < 8 && std::abs(share - expected) > tolerance; ++tries) share = local_share(data, exec);
  return share;
}

TEST(paper, partitioned_with_nearest_stealing_is_mostly_local) {
  EXPECT_GE(share_nearest_to(1, 0.2, ns::placement::partitioned, ns::stealing::nearest), 0.8);
}

TEST(paper, the_java_policy_is_a_quarter_local) {
  EXPECT_NEAR(share_nearest_to(0.25, 0.1, ns::placement::caller, ns::stealing::any), 0.25, 0.1);
}

TEST(paper, homes_and_report_follow_migrated_pages) {
  const ns::executor exec({.stealing = ns::stealing::none});
  auto data = numbers(exec, ns::placement::partitioned);
  migrate(data, [](std::size_t page) { return 3 - static_cast<int>(page * per_page * 4 / count); });
  ASSERT_EQ(kernel::nodes_of(data.data(), 1)[0], 3);
  EXPECT_GE(local_share(data, exec), 0.99);
}

TEST(paper, report_sees_single_pages_that_moved) {
  const ns::executor exec({.stealing = ns::stealing::none});
  void* const mapping = mmap(nullptr, count * 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(mapping, count * 8, MADV_NOHUGEPAGE);
  const std::span data(static_cast<u64*>(mapping), count);
  std::iota(data.begin(), data.end(), u64{0});
  std::mt19937 random(1);
  migrate(data, [&](std::size_t /*page*/) { return random() % 10 == 0 ? 2 : 1; });
  EXPECT_NEAR(local_share(data, exec), 0.82, 0.08);
  migrate(data, [](std::size_t page) { return static_cast<int>(page % 4); });
  EXPECT_NEAR(local_share(data, exec), 0.25, 0.02);
  munmap(mapping, count * 8);
}

TEST(paper, a_plain_vector_gets_its_homes_from_the_kernel) {
  std::vector<u64> data;
  std::thread([&] {
    kernel::allow_cpus({13});
    data.resize(count);
    std::iota(data.begin(), data.end(), u64{0});
  }).join();
  const ns::executor exec({.stealing = ns::stealing::none});
  std::atomic<int> elsewhere = 0;
  ns::from(data).on(exec).for_each(
      [&](u64 value) { elsewhere += value % per_page == 0 && kernel::current_node() != 3; });
  EXPECT_EQ(elsewhere, 0);
}

TEST(paper, sixteen_workers_run_at_once_pinned_as_asked) {
  const auto cores = masks_under(ns::executor({.affinity = ns::affinity::core, .workers = 16}));
  for (int cpu = 0; cpu < 16; ++cpu) EXPECT_EQ(cores.count({cpu, 1}), 1);
  const auto nodes = masks_under(ns::executor({.affinity = ns::affinity::node}));
  for (int node = 0; node < 4; ++node) EXPECT_EQ(nodes.count({4 * node, 4}), 4);
  EXPECT_EQ(masks_under(ns::executor({.affinity = ns::affinity::none, .cpus = "2-5"})).count({2, 4}), 4);
  // Every thread has its own mask back.
  EXPECT_EQ(masks_under(ns::executor({.affinity = ns::affinity::none})).count({0, 16}), 16);
}

TEST(paper, a_cgroup_limits_workers_and_nodes) {
  support::in_child_process([] {
    enter_cgroup("quota", {{"cpu.max", "150000 100000"}});
    EXPECT_EQ(ns::executor().workers(), 2);
    enter_cgroup("cpuset", {{"cpuset.cpus", "4-11"}, {"cpuset.mems", "1,3"}});
    const ns::executor exec;
    EXPECT_EQ(exec.workers(), 8);
    EXPECT_THAT(shares_of(numbers(exec, ns::placement::partitioned)), ElementsAre(share(1, .5), share(3, .5)));
    EXPECT_THROW(numbers(exec, ns::placement::on_node(0)), ns::error);
  });
}

std::string mapping_of(const void* data) {
  std::ostringstream start;
  start << std::hex << reinterpret_cast<std::uintptr_t>(data) << ' ';
  std::ifstream maps("/proc/self/numa_maps");
  std::string line;
  while (std::getline(maps, line) && !line.starts_with(start.str())) {
  }
  return line;
}

TEST(paper, first_touch_places_pages_where_mbind_is_denied) {
  support::in_child_process([] {
    support::deny_numa_system_calls();
    const auto data = numbers(ns::executor({.stealing = ns::stealing::any}), ns::placement::on_node(2));
    EXPECT_THAT(mapping_of(data.data()), testing::HasSubstr(" N2=" + std::to_string(count / per_page) + " "));

    const auto stripes = numbers(ns::executor({.stealing = ns::stealing::any}), ns::placement::striped);
    for (const char* const node : {" N0=", " N1=", " N2=", " N3="}) {
      EXPECT_THAT(mapping_of(stripes.data()), testing::HasSubstr(node + std::to_string(count / per_page / 4) + " "));
    }
  });
}

TEST(uneven, nodes_may_lack_memory_or_cpus) {
  const ns::executor exec({.stealing = ns::stealing::none});
  EXPECT_EQ(exec.workers(), 6);
  EXPECT_THAT(exec.topology().node(2).cpus, ElementsAre(4, 5));
  EXPECT_EQ(exec.topology().node(2).memory_bytes, 0);
  EXPECT_TRUE(exec.topology().node(3).cpus.empty());

  const auto parts = numbers(exec, ns::placement::partitioned);
  EXPECT_THAT(shares_of(parts), ElementsAre(share(0, 5. / 6), share(1, 1. / 6)));
  // The CPUs without memory work on their nearest, which is remote to them.
  support::rendezvous everyone(6);
  ns::from(parts).on(exec).step_by(4096).for_each([&](u64 /*value*/) { everyone.meet(); });
  EXPECT_TRUE(everyone.met());
  local_share(parts, exec);

  const auto far = numbers(exec, ns::placement::on_node(3));
  EXPECT_THAT(shares_of(far), ElementsAre(share(3, 1)));
  EXPECT_EQ(local_share(far, exec), 0);
  EXPECT_THAT(shares_of(numbers(exec, ns::placement::on_node(2))), ElementsAre(share(0, 1)));
  local_share(numbers(exec, ns::placement::interleaved), ns::executor());
}

TEST(uneven, a_full_node_spills) {
  // Earlier tests fragment the node, and the kernel takes a huge page from another before it takes small ones here.
  ASSERT_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
  const ns::executor exec;
  const auto data = numbers(exec, ns::placement::on_node(1), (400U << 20U) / sizeof(u64));
  EXPECT_THAT(shares_of(data).at(1), testing::AllOf(testing::Gt(0.2), testing::Lt(0.65)));
  local_share(data, exec);
  prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
}

}  // namespace
