// A job stays within what cgroups, taskset, OpenMP and the kernel's settings give it.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <sys/resource.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "numa/guest.hpp"
#include "support/child_process.hpp"
#include "support/throws.hpp"

namespace {

using namespace guest;
using support::in_child_process;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

std::string output_of(const std::string& command) {
  FILE* const pipe = popen(command.c_str(), "r");
  std::string text;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) text += static_cast<char>(letter);
  EXPECT_EQ(pclose(pipe), 0) << command;
  return text;
}

/// A sort in memory would take twice its data, and the result of this one is never held.
void expect_a_sort_spills(std::size_t bytes) {
  const u64 size = bytes / sizeof(u64);
  EXPECT_EQ(ns::range(u64{0}, size).on(ns::executor({.workers = 2})).sorted(std::greater()).skip(size / 2).find_first(),
            (size / 2) - 1);
}

void expect_memory_is_bounded(const std::string& origin, std::size_t most) {
  const auto tightest = ns::job_limits::current().free_memory.front();
  EXPECT_THAT(std::string(tightest.origin), HasSubstr(origin));
  EXPECT_THAT(tightest.value, testing::AllOf(testing::Gt(most / 4), testing::Le(most)));
  EXPECT_LE(ns::detail::default_budget(), most / 5 * 3);
  EXPECT_THAT([&] { return ns::range(u64{0}, most / sizeof(u64)).to_array(); }, support::fails_with(origin));
}

// Node 1 of this layout has 256 MiB.
TEST(uneven_limits, a_sort_spills_in_a_cpuset_of_one_node) {
  in_child_process([] {
    enter_cgroup("small-node", {{"cpuset.mems", "1"}});
    expect_memory_is_bounded("cpuset.mems", 256 * mebibyte);
    expect_a_sort_spills(144 * mebibyte);
  });
}

TEST(uneven_limits, membind_bounds_memory) {
  in_child_process([] {
    set_policy(MPOL_BIND, 0b0010);
    expect_memory_is_bounded("membind", 256 * mebibyte);
  });
}

TEST(two_limits, memory_high_bounds_memory) {
  in_child_process([] {
    enter_cgroup("high", {{"memory.high", "100M"}});
    expect_memory_is_bounded("memory.high", 100 * mebibyte);
  });
}

TEST(two_limits, strict_overcommit_bounds_memory) {
  in_child_process([] {
    write_setting("/proc/sys/vm/overcommit_kbytes", "409600");
    write_setting("/proc/sys/vm/overcommit_memory", "2");
    expect_memory_is_bounded("strict overcommit", 400 * mebibyte);
  });
  write_setting("/proc/sys/vm/overcommit_memory", "0");
}

TEST(two_limits, the_command_shows_limits_policy_and_assumed_distances) {
  in_child_process([] {
    enter_cgroup("shown", {{"pids.max", "20"}, {"memory.high", "100M"}, {"cpu.max", "150000 100000"}});
    set_policy(MPOL_BIND, 0b10);
    const std::string text = output_of(NUMASTREAM_COMMAND " topology");
    for (const char* line :
         {"more threads +1[0-9] +the cgroup's pids.max", "free memory +[0-9.]+ MiB +the cgroup's memory.high",
          "CPU time +1.5 CPUs", "memory nodes +1 +the memory policy", "memory policy is membind=1",
          "distances are assumed"}) {
      EXPECT_THAT(text, testing::ContainsRegex(line));
    }
    const auto parsed = nlohmann::json::parse(output_of(NUMASTREAM_COMMAND " topology --json"));
    EXPECT_EQ(parsed["memory_policy"], "membind=1");
    EXPECT_EQ(parsed["distances_assumed"], true);
    EXPECT_EQ(parsed["limits"][0], R"({"name": "cpus", "value": [0, 1, 2, 3], "origin": "the CPU mask"})"_json);
  });
}

void expect_fewer_workers(const std::string& origin) {
  EXPECT_THAT(std::string(ns::job_limits::current().spare_threads.value().origin), HasSubstr(origin));
  const ns::executor exec;
  EXPECT_EQ(masks_under(exec).size(), 4);
  EXPECT_EQ(ns::executor().workers(), 4);
  // Threads are left for the program, and for the one that feeds a loop.
  u64 sum = 0;
  for (const u64 x : ns::range(u64{0}, u64{1000}).on(exec)) sum += x;
  EXPECT_EQ(sum, 499'500);
  EXPECT_EQ(ns::replicated(1).copies(), 4);
}

TEST(paper_limits, pids_max_gives_fewer_workers) {
  in_child_process([] {
    enter_cgroup("eight-tasks", {{"pids.max", "8"}});
    expect_fewer_workers("pids.max");
  });
}

TEST(paper_limits, ulimit_u_gives_fewer_workers) {
  in_child_process([] {
    const rlimit eight{8, 8};
    ASSERT_EQ(setrlimit(RLIMIT_NPROC, &eight), 0);
    ASSERT_EQ(setuid(54321), 0);
    expect_fewer_workers("ulimit -u");
  });
}

TEST(paper_limits, a_limit_that_comes_after_the_executor_is_kept_too) {
  in_child_process([] {
    const ns::executor exec;
    enter_cgroup("four-tasks", {{"pids.max", "4"}});
    support::rendezvous two(2);
    ns::range(0, 1 << 16).on(exec).for_each([&](int /*i*/) { two.meet(); });
    EXPECT_TRUE(two.met());
  });
}

/// Runs `body` in a process into which GCC's OpenMP is loaded, and binds the main thread as it does.
void beside_openmp(const std::function<void()>& body) {
  setenv("LD_PRELOAD", "libgomp.so.1", 1);
  setenv("OMP_PROC_BIND", "true", 1);
  in_child_process([&] {
    ASSERT_THAT(kernel::allowed_cpus(), ElementsAre(0));
    body();
    const ns::executor exec({.affinity = ns::affinity::core});
    EXPECT_EQ(ns::job_limits::current().cpus.origin, "OpenMP's places");
    const auto masks = masks_under(exec);
    for (int cpu = 0; cpu < 16; ++cpu) EXPECT_EQ(masks.count({cpu, 1}), 1) << cpu;
    EXPECT_EQ(masks_under(ns::executor({.affinity = ns::affinity::none})).count({0, 16}), 15);
    EXPECT_THAT(kernel::allowed_cpus(), ElementsAre(0));
  });
  unsetenv("LD_PRELOAD");
  unsetenv("OMP_PROC_BIND");
}

TEST(paper_limits, openmp_binding_leaves_all_cpus) {
  beside_openmp([] {});
}

TEST(paper_limits, openmp_binding_leaves_all_cpus_after_the_program_has_used_onetbb) {
  beside_openmp([] { tbb::parallel_for(0, 100, [](int /*i*/) {}); });
}

TEST(paper_limits, onetbb_that_starts_in_a_callback_sees_all_cpus) {
  in_child_process([] {
    ns::range(0, 1).for_each([](int /*i*/) {
      ASSERT_EQ(kernel::allowed_cpus().size(), 4);
      tbb::parallel_for(0, 100, [](int /*i*/) {});
    });
    EXPECT_EQ(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism), 16);
  });
}

void taskset(const std::string& cpus) { output_of("taskset -a -c -p " + cpus + ' ' + std::to_string(getpid())); }

void expect_runs_inside(const ns::executor& exec, int first, int last) {
  const auto inside = Each(testing::AllOf(testing::Ge(first), testing::Le(last)));
  support::rendezvous two(2);
  ns::range(0, 64).on(exec).for_each([&](int /*i*/) {
    two.meet();
    EXPECT_THAT(kernel::allowed_cpus(), inside);
  });
  EXPECT_THAT(kernel::allowed_cpus(), inside);
}

TEST(paper_limits, workers_follow_taskset) {
  in_child_process([] {
    const std::array<ns::executor, 3> executors{
        ns::executor({.affinity = ns::affinity::none}), ns::executor(),
        ns::executor({.affinity = ns::affinity::core, .stealing = ns::stealing::none})};
    // No worker has started yet, and oneTBB remembers the old mask.
    taskset("6-9");
    for (const ns::executor& exec : executors) expect_runs_inside(exec, 6, 9);
    taskset("0-15");
    expect_runs_inside(executors[1], 0, 15);

    // Now in the middle of a run, and to the very mask that four of the workers are pinned to.
    support::rendezvous before(16);
    support::rendezvous after(16);
    ns::range(0, 16).on(executors[1]).for_each([&](int i) {
      EXPECT_TRUE(before.meet());
      if (i == 0) taskset("4-7");
      after.meet();
    });
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      EXPECT_THAT(kernel::allowed_cpus(std::stoi(task.path().filename())), testing::IsSubsetOf({4, 5, 6, 7}));
    }
    for (const ns::executor& exec : executors) expect_runs_inside(exec, 4, 7);
  });
}

TEST(paper_limits, a_caller_that_pins_itself_keeps_its_executors_cpus) {
  in_child_process([] {
    const ns::executor exec({.affinity = ns::affinity::core});
    kernel::allow_cpus({3});
    const auto masks = masks_under(exec);
    EXPECT_EQ(std::set(masks.begin(), masks.end()).size(), 16);
    EXPECT_THAT(kernel::allowed_cpus(), ElementsAre(3));
  });
}

}  // namespace
