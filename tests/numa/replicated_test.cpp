#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "numa/kernel.hpp"
#include "numastream/numastream.hpp"

namespace {

namespace ns = numastream;
using table = std::vector<std::uint64_t>;

/// Calls `check(node)` on a thread that is pinned to each CPU in turn.
void on_every_cpu(const std::function<void(int)>& check) {
  for (const int cpu : kernel::allowed_cpus()) {
    std::jthread([&] {
      kernel::allow_cpus({cpu});
      check(kernel::current_node());
    });
  }
}

int node_of(const void* address) { return kernel::nodes_of(address, 1)[0]; }

double share_on(int node, const table& values) {
  const std::vector<void*> pages = kernel::pages_of(values.data(), values.size() * sizeof values[0]);
  return static_cast<double>(std::ranges::count(pages, node, node_of)) / static_cast<double>(pages.size());
}

TEST(paper_replicated, every_cpu_gets_a_copy_whose_pages_are_on_its_node) {
  // The second round reuses memory that malloc has kept from the first, and the small table comes from its heap.
  for (const std::size_t size : {1 << 22, 1 << 21, 1 << 21, 1 << 13, 1 << 13}) {
    const ns::replicated<table> copies(table(size, 7));
    ASSERT_EQ(copies.copies(), 4);
    on_every_cpu([&](int node) {
      const table& local = copies.local();
      EXPECT_TRUE(local.size() == size && local.back() == 7);
      EXPECT_EQ(node_of(&local), node);
      EXPECT_GT(share_on(node, local), 0.85) << size;
    });
  }
}

TEST(paper_replicated, a_node_based_container_is_copied_onto_each_node) {
  std::map<int, int> squares;
  for (int i = 0; i < 20000; ++i) squares[i] = i * i;
  const ns::replicated copies(squares);
  on_every_cpu([&](int node) {
    int local = 0;
    for (int i = 0; i < 20000; i += 100) local += node_of(&copies.local().at(i)) == node ? 1 : 0;
    EXPECT_GT(local, 190);
  });
}

TEST(paper_replicated, callbacks_read_their_own_nodes_copy) {
  const ns::replicated<table> copies(table(1 << 16, 7));
  const ns::executor exec({.stealing = ns::stealing::none});
  const auto nodes =
      ns::range(0, 4096)
          .on(exec)
          .map([&](int i) { return std::pair(kernel::current_node(), node_of(&copies.local()[4096 + (8 * i)])); })
          .to_vector();
  using both = std::pair<int, int>;
  EXPECT_THAT(std::set(nodes.begin(), nodes.end()),
              testing::ElementsAre(both(0, 0), both(1, 1), both(2, 2), both(3, 3)));
}

TEST(uneven_replicated, a_node_without_memory_shares_a_copy_and_one_without_cpus_gets_none) {
  const ns::topology machine = ns::topology::detect();
  const ns::replicated<table> copies(table(1 << 16, 7));
  std::set<int> homes;
  on_every_cpu([&](int node) {
    homes.insert(machine.nearest_memory(node));
    EXPECT_GT(share_on(machine.nearest_memory(node), copies.local()), 0.95);
  });
  EXPECT_EQ(copies.copies(), homes.size());
}

}  // namespace
