// The library as a guest in somebody else's process.
#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sys/wait.h>

#include <mutex>
#include <thread>

#include "numa/kernel.hpp"
#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using support::fails_with;
using support::in_child_process;
using tbb::global_control;

constexpr std::int64_t million_sum = 500'000'500'000;
std::int64_t sum_on(const ns::executor& exec) { return ns::range_closed(1, 1'000'000).on(exec).sum(); }

void on_each(const ns::executor& exec, std::size_t count, const std::function<void(std::size_t)>& action) {
  ns::range(0, count).on(exec).for_each(action);
}

TEST(executor, takes_defaults_from_the_environment) {
  in_child_process([] {
    EXPECT_EQ(ns::executor().affinity(), ns::affinity::node);
    EXPECT_EQ(ns::executor().stealing(), ns::stealing::nearest);
    EXPECT_EQ(ns::executor().placement(), ns::placement::striped);
    const std::map<std::string, std::string> settings{{"NUMASTREAM_AFFINITY", "core"},
                                                      {"NUMASTREAM_STEALING", "none"},
                                                      {"NUMASTREAM_PLACEMENT", "on_node(1)"},
                                                      {"NUMASTREAM_WORKERS", "3"},
                                                      {"NUMASTREAM_CPUS", "2-7"}};
    setenv("HWLOC_SYNTHETIC", "numa:2 pu:4", 1);
    for (const auto& [name, value] : settings) {
      for (const char* bad : {"sideways", "-1", "2x"}) {
        setenv(name.c_str(), bad, 1);
        EXPECT_THAT([] { return ns::range(0, 3).sum(); }, fails_with(name + ": \"" + bad));
      }
      setenv(name.c_str(), value.c_str(), 1);
    }
    const ns::executor& exec = ns::executor::standard();
    EXPECT_EQ(exec.affinity(), ns::affinity::core);
    EXPECT_EQ(exec.stealing(), ns::stealing::none);
    EXPECT_EQ(exec.placement(), ns::placement::on_node(1));
    EXPECT_EQ(exec.workers(), 3);
    EXPECT_THAT(exec.layout().cpus(), testing::ElementsAre(2, 3, 4, 5, 6, 7));
    EXPECT_EQ(ns::executor({.workers = 5}).workers(), 5);
  });
}

TEST(executor, stays_inside_the_cpu_mask) {
  in_child_process([] {
    const int cpu = kernel::allowed_cpus().back();
    kernel::allow_cpus({cpu});
    const ns::executor exec({.affinity = ns::affinity::core, .workers = 8});
    EXPECT_EQ(exec.workers(), 1);
    on_each(exec, 100'000, [&](std::size_t) { ASSERT_EQ(sched_getcpu(), cpu); });
    const ns::executor two_nodes(
        {.stealing = ns::stealing::none, .topology = ns::topology::from_synthetic("numa:2 pu:1")});
    EXPECT_EQ(ns::range_closed(1, 100).on(two_nodes).sum(), 5050);
  });
}

TEST(executor, pins_workers_and_gives_their_masks_back) {
  const std::vector<int> before = kernel::allowed_cpus();
  const ns::executor pinned({.affinity = ns::affinity::core});
  support::rendezvous first(pinned.workers());
  on_each(pinned, pinned.workers(), [&](std::size_t) {
    EXPECT_TRUE(first.meet());
    EXPECT_EQ(kernel::allowed_cpus().size(), 1);
    EXPECT_EQ(ns::executor().workers(), pinned.workers());
  });
  EXPECT_THROW(on_each(pinned, 1000, [](std::size_t) { throw std::logic_error("x"); }), std::logic_error);
  EXPECT_EQ(kernel::allowed_cpus(), before);
  if (support::thread_sanitized) return;  // It cannot follow the test's own oneTBB tasks.
  tbb::parallel_for(0, 1000, [&](int) { EXPECT_EQ(kernel::allowed_cpus(), before); });
}

TEST(executor, runs_all_its_workers_at_once_even_on_few_elements) {
  const ns::executor exec = support::simulated(16);
  support::rendezvous everyone(16);
  on_each(exec, 16, [&](std::size_t) { everyone.meet(); });
  EXPECT_TRUE(everyone.met());
}

TEST(executor, never_runs_more_than_its_workers) {
  std::atomic<int> inside = 0;
  on_each(support::simulated(3), 200, [&](std::size_t) {
    EXPECT_LE(++inside, 3);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --inside;
  });
}

TEST(executor, leaves_the_applications_limits_alone_and_prints_nothing) {
  in_child_process([] {
    const auto limit = [] { return global_control::active_value(global_control::max_allowed_parallelism); };
    const std::size_t before = limit();
    const ns::executor large(
        {.stealing = ns::stealing::none, .topology = ns::topology::from_synthetic("numa:24 pu:16")});
    {
      const global_control one(global_control::max_allowed_parallelism, 1);
      std::vector<std::jthread> callers;
      callers.reserve(4);
      for (int i = 0; i < 4; ++i) callers.emplace_back([&] { EXPECT_EQ(sum_on(large), million_sum); });
    }
    EXPECT_EQ(sum_on(large), million_sum);
    on_each(ns::executor({.workers = 1}), 1, [&](std::size_t) { EXPECT_EQ(limit(), before); });
  });
}

TEST(executor, needs_no_helper_to_start) {
  if (support::thread_sanitized) GTEST_SKIP() << "ThreadSanitizer cannot follow the test's own oneTBB tasks";
  const ns::executor exec = support::simulated(8, ns::stealing::none);
  tbb::parallel_for(0, 64, [&](int) { EXPECT_EQ(sum_on(exec), million_sum); });

  tbb::task_group cancelled;
  cancelled.run_and_wait([&] {
    cancelled.cancel();
    EXPECT_EQ(sum_on(exec), million_sum);
  });
}

TEST(executor, works_after_fork) {
  in_child_process([] {
    const ns::executor exec;
    ASSERT_EQ(sum_on(exec), million_sum);
    const pid_t child = fork();
    if (child == 0) _exit(sum_on(exec) == million_sum ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

TEST(executor, nests_under_a_mutex) {
  const ns::executor exec = support::simulated(4);
  std::mutex mutex;
  on_each(exec, 4, [&](std::size_t) {
    const std::scoped_lock lock(mutex);
    EXPECT_EQ(sum_on(exec), million_sum);
  });
}

TEST(executor, serves_more_callers_than_its_board_holds) {
  const ns::executor exec = support::simulated(4);
  support::rendezvous all_inside(80);
  std::vector<std::jthread> callers;
  callers.reserve(80);
  for (int i = 0; i < 80; ++i) {
    callers.emplace_back([&] {
      on_each(exec, 2, [&](std::size_t) { EXPECT_TRUE(all_inside.meet()); });
      EXPECT_EQ(sum_on(exec), million_sum);
    });
  }
}

}  // namespace
