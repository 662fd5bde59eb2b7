// Callbacks and other threads may do what they could do in a plain loop: use a deep stack, fork and exit.
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"

namespace {

namespace ns = numastream;
using support::in_child_process;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

[[gnu::noinline]] void use_6_mb_of_stack() {
  std::array<volatile char, 6 * mebibyte> frame;
  for (std::size_t i = frame.size(); i > 0; i -= 1024) frame[i - 1] = 1;
}

void allow_8_mib_of_stack() {
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = 8 * mebibyte;
  ASSERT_EQ(setrlimit(RLIMIT_STACK, &stack), 0);
}

void expect_deep_callbacks_work() {
  allow_8_mib_of_stack();
  const auto onetbbs = [] { return tbb::global_control::active_value(tbb::global_control::thread_stack_size); };
  const std::size_t before = onetbbs();
  for (int run = 0; run < 3; ++run) {
    support::rendezvous everyone(4);
    const auto deep = [&](int /*i*/) {
      EXPECT_TRUE(everyone.meet());
      use_6_mb_of_stack();
      throw std::range_error("from deep down");
    };
    EXPECT_THROW(ns::range(0, 4).on(support::simulated(4)).for_each(deep), std::range_error);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // The helpers go back to oneTBB.
  }
  EXPECT_EQ(onetbbs(), before);
}

TEST(stack, a_worker_has_as_much_as_the_main_thread) { in_child_process(expect_deep_callbacks_work); }

TEST(stack, also_if_the_application_started_onetbb_first) {
  in_child_process([] {
    tbb::task_arena applications(1);
    applications.initialize();
    expect_deep_callbacks_work();
  });
}

TEST(stack, also_on_the_thread_that_feeds_a_loop) {
  in_child_process([] {
    // What glibc gives a new thread under `ulimit -s unlimited`.
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 2 * mebibyte);
    ASSERT_EQ(pthread_setattr_default_np(&small), 0);
    pthread_attr_destroy(&small);
    allow_8_mib_of_stack();
    int total = 0;
    for (const int x : ns::of(7).peek([](int /*x*/) { use_6_mb_of_stack(); })) total += x;
    EXPECT_EQ(total, 7);
  });
}

/// Takes each lock that the process shares: hwloc's, oneTBB's, the reports' and that of placed arrays.
bool use_the_library(int round) {
  const ns::executor exec =
      round % 8 == 0 ? ns::executor({.topology = ns::topology::from_synthetic("numa:2 pu:2")}) : support::simulated(16);
  ns::locality_report report;
  const auto numbers = ns::range_closed(1, 1000).on(exec).to_array();
  return ns::from(numbers).on(exec).measure(report).sum() == 500'500;
}

TEST(fork, a_child_runs_pipelines_whatever_other_threads_were_doing) {
  in_child_process([] {
    ASSERT_TRUE(use_the_library(1));
    std::array<std::jthread, 3> busy;
    for (std::jthread& thread : busy) {
      thread = std::jthread([](const std::stop_token& stop) {
        for (int round = 0; !stop.stop_requested(); ++round) use_the_library(round);
      });
    }
    const std::jthread inside_onetbb([](const std::stop_token& stop) {
      while (!stop.stop_requested()) tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    });
    for (int i = 0; i < 100; ++i) {
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        _exit(use_the_library(0) && ns::range(0, 1 << 16).on(support::simulated(16)).sum() > 0 ? 0 : 1);
      }
      int status = -1;
      waitpid(child, &status, 0);
      ASSERT_EQ(status, 0) << "child " << i;
    }
  });
}

/// Stands for a static table that callbacks read. It ends the process with a failure if one does so while it dies.
struct static_table {
  ~static_table() {
    const int before = readers;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (readers != before) _exit(1);
  }

  std::atomic<int> readers = 0;
};

void exit_in_a_callback(const std::function<bool(bool on_caller)>& exits) {
  in_child_process([&] {
    const ns::executor exec = support::simulated(4);
    static static_table table;
    const std::thread::id caller = std::this_thread::get_id();
    support::rendezvous everyone(4);
    ns::range(0L, 1L << 40).on(exec).for_each([&](long /*i*/) {
      thread_local const bool met = everyone.meet();
      ++table.readers;
      if (exits(std::this_thread::get_id() == caller)) std::exit(met ? 0 : 2);
    });
    _exit(3);
  });
}

TEST(exit, on_the_caller_stops_the_helpers_before_statics_die) {
  exit_in_a_callback([](bool on_caller) { return on_caller; });
}

TEST(exit, on_a_helper_stops_the_others_before_statics_die) {
  std::atomic<bool> called = false;
  exit_in_a_callback([&](bool on_caller) { return !on_caller && !called.exchange(true); });
}

TEST(exit, on_every_worker_at_once) {
  exit_in_a_callback([](bool /*on_caller*/) { return true; });
}

TEST(exit, does_not_wait_for_ever_for_a_blocked_callback) {
  in_child_process([] {
    std::mutex mutex;
    support::rendezvous both(2);
    ns::range(0, 2).on(support::simulated(2)).for_each([&](int /*i*/) {
      both.meet();
      const std::scoped_lock lock(mutex);
      std::exit(0);
    });
  });
}

}  // namespace
