// The process's memory policy is the default placement.
#include <fstream>
#include <sstream>

#include "numa/guest.hpp"
#include "support/child_process.hpp"

namespace {

using namespace guest;
using support::in_child_process;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr u64 few = count / 4;

auto source() { return ns::range(u64{0}, few); }

/// The text of /proc/self/numa_maps, which gives each mapping's policy and how many pages it has on each node.
std::string numa_maps() { return (std::ostringstream() << std::ifstream("/proc/self/numa_maps").rdbuf()).str(); }

/// The mappings while a filter's results are being staged.
std::string numa_maps_during_a_run() {
  std::string maps;
  auto kept = source().sequential().filter([&](u64 x) {
    if (x == few - 1) maps = numa_maps();
    return true;
  });
  EXPECT_EQ(std::move(kept).to_array().size(), few);
  return maps;
}

TEST(paper_policy, membind_is_a_wall) {
  in_child_process([] {
    set_policy(MPOL_BIND, 0b0010);
    const auto all_on_node_1 = ElementsAre(share(1, 1));
    ns::locality_report report;
    EXPECT_THAT(shares_of(source().measure(report).to_array()), all_on_node_1);
    EXPECT_THAT(shares_of(source().sorted(std::greater()).to_array()), all_on_node_1);
    EXPECT_THAT(testing::PrintToString(report), HasSubstr("memory policy membind=1"));
    for (const auto where : {ns::placement::interleaved, ns::placement::caller, ns::placement::on_node(2)}) {
      EXPECT_THAT(shares_of(source().to_array(where)), all_on_node_1) << to_string(where);
    }
    const ns::replicated<std::vector<u64>> table{std::vector<u64>(few, 1)};
    EXPECT_EQ(table.copies(), 1);
    EXPECT_THAT(shares_of(table.local()), all_on_node_1);

    set_policy(MPOL_BIND, 0b1010);
    const ns::executor two_nodes({.cpus = "4-7,12-15"});
    const auto halves = ElementsAre(share(1, .5), share(3, .5));
    const auto parts = numbers(two_nodes, ns::placement::partitioned, few);
    const auto stripes = numbers(two_nodes, ns::placement::interleaved, few);
    EXPECT_THAT(shares_of(parts), halves);
    EXPECT_THAT(shares_of(std::span(stripes).first(few / 2)), halves);
    // A named node is reached from another, both where the process has CPUs on it and where it has none.
    EXPECT_THAT(shares_of(numbers(ns::executor({.cpus = "4"}), ns::placement::on_node(3), few)),
                ElementsAre(share(3, 1)));
    kernel::allow_cpus({4});
    EXPECT_THAT(shares_of(numbers(ns::executor(), ns::placement::on_node(3), few)), ElementsAre(share(3, 1)));
    // Those two would spill to any node when theirs is full.
    EXPECT_THAT(numa_maps(), testing::Not(testing::ContainsRegex("prefer|interleave")));
  });
}

TEST(paper_policy, interleave_and_preferred_hold_unless_a_placement_is_named) {
  in_child_process([] {
    set_policy(MPOL_INTERLEAVE, 0b0110);
    ns::locality_report report;
    const auto stripes = source().measure(report).to_array();
    EXPECT_THAT(shares_of(std::span(stripes).first(few / 2)), ElementsAre(share(1, .5), share(2, .5)));
    EXPECT_THAT(report.to_json(), HasSubstr(R"("memory_policy": "interleave=1-2")"));
    EXPECT_THAT(numa_maps_during_a_run(), testing::Not(HasSubstr("prefer")));
    EXPECT_THAT(shares_of(source().to_array(ns::placement::on_node(3))), ElementsAre(share(3, 1)));

    set_policy(MPOL_PREFERRED, 0b1000);
    const ns::executor exec;
    EXPECT_EQ(exec.placement(), ns::placement::inherited);
    EXPECT_THAT(shares_of(source().on(exec).sorted().to_array()), ElementsAre(share(3, 1)));
    EXPECT_THAT(shares_of(numbers(exec, ns::placement::partitioned, few)),
                ElementsAre(share(0, .25), share(1, .25), share(2, .25), share(3, .25)));
    kernel::allow_cpus({5});
    EXPECT_THAT(shares_of(numbers(exec, ns::placement::caller, few)), ElementsAre(share(1, 1)));
  });
}

TEST(paper_policy, relative_and_static_nodes_are_read_as_the_kernel_means_them) {
  in_child_process([] {
    constexpr int relative_nodes = 1 << 14;
    constexpr int static_nodes = 1 << 15;
    enter_cgroup("two-nodes", {{"cpuset.mems", "1,3"}});
    set_policy(MPOL_BIND | relative_nodes, 0b0010);
    EXPECT_EQ(to_string(ns::memory_policy::current()), "membind=3");
    set_policy(MPOL_INTERLEAVE | static_nodes, 0b0011);
    EXPECT_EQ(to_string(ns::memory_policy::current()), "interleave=1");
  });
}

}  // namespace
