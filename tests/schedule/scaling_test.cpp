// The scheduler with a thread in each seat of a large machine. These tests count, and time nothing.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <functional>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "numastream/detail/schedule/turnstile.hpp"
#include "numastream/numastream.hpp"
#include "schedule/pass.hpp"
#include "schedule/signal.hpp"
#include "support/executors.hpp"
#include "support/sanitizers.hpp"

namespace {

namespace ns = numastream;
using namespace ns::detail;

constexpr std::size_t nodes = support::sanitized ? 4 : 24;
constexpr std::size_t per_node = 16;
constexpr std::size_t workers = nodes * per_node;
constexpr std::size_t blocks = 16 * workers;

home in_stripes(std::size_t block) { return {.node = static_cast<int>(block / per_node % nodes)}; }
home in_parts(std::size_t block) { return {.node = static_cast<int>(block * nodes / blocks)}; }

/// A pass in which so many threads hold their seats at once.
void run_with_threads(std::size_t threads, const block_plan& plan, home (*home_of)(std::size_t),
                      const std::function<bool(const block&)>& work) {
  const executor_state executor(
      {.topology = ns::topology::from_synthetic("numa:" + std::to_string(nodes) + " core:16 pu:1")});
  const auto ring = std::make_unique<signal_ring>();
  ring->fit(workers);
  std::vector<std::atomic<bool>> has_arrived(workers);
  std::latch all_seated(static_cast<std::ptrdiff_t>(threads));
  const auto seated_work = [&](block at) {
    if (!has_arrived[at.seat].exchange(true)) all_seated.arrive_and_wait();
    at.signals = ring.get();
    return work(at);
  };
  const auto locate = [&](std::size_t position) { return home_of(position); };
  pass subject(executor, workers, plan, locate, seated_work, nullptr, stop_check());
  std::vector<std::jthread> all;
  all.reserve(threads);
  while (all.size() < threads) all.emplace_back([&] { subject.take_part(false); });
}

struct turn_taking {
  std::size_t next = 0;
  std::size_t local = 0;
  std::size_t most_ahead = 0;  ///< How far a block has been from the one whose turn it was.
};

turn_taking take_turns(std::size_t threads, home (*home_of)(std::size_t)) {
  turnstile order;
  turn_taking seen;
  std::atomic<std::size_t> turn = 0;
  run_with_threads(threads, block_plan({.size = blocks}, block_order::in_order, 1), home_of, [&](const block& at) {
    const std::size_t ahead = at.index - turn;
    EXPECT_TRUE(order.wait(at));
    EXPECT_EQ(at.index, seen.next++);
    seen.local += at.node == home_of(at.index).node ? 1 : 0;
    seen.most_ahead = std::max(seen.most_ahead, ahead);
    ++turn;
    order.pass(at);
    return true;
  });
  EXPECT_EQ(seen.next, blocks);
  return seen;
}

TEST(scaling, an_ordered_run_over_stripes_is_local_once_all_workers_have_come) {
  const turn_taking seen = take_turns(workers, in_stripes);
  EXPECT_GE(seen.local, blocks - (3 * workers));
  EXPECT_LE(seen.most_ahead, 3 * workers);
}

TEST(scaling, an_ordered_run_over_long_parts_keeps_all_workers_on_neighbouring_blocks) {
  EXPECT_LE(take_turns(workers, in_parts).most_ahead, 3 * workers);
}

TEST(scaling, no_block_waits_for_a_node_whose_workers_never_come) {
  for (const std::size_t threads : {std::size_t{1}, per_node + 1, workers - 1}) take_turns(threads, in_stripes);
}

TEST(scaling, a_search_runs_every_block_before_its_find_whoever_has_come) {
  constexpr std::size_t found = blocks - workers - 3;
  for (const std::size_t threads : {std::size_t{1}, per_node + 1, workers}) {
    std::vector<std::atomic<int>> visits(blocks);
    const block_plan plan = block_plan({.size = blocks}, block_order::in_order, 1).without_turns();
    run_with_threads(threads, plan, in_stripes, [&](const block& at) { return ++visits[at.index], at.index < found; });
    for (std::size_t index = 0; index <= found; ++index) ASSERT_EQ(visits[index], 1) << index << " of " << threads;
  }
}

TEST(scaling, a_search_on_a_simulated_machine_finds_the_first_of_many) {
  for (int first = 0; first < 300; ++first) {
    const auto matches = [first](int x) { return x >= first; };
    ASSERT_EQ(ns::range(0, 1000).on(support::simulated(16)).grain(1).filter(matches).find_first(), first);
  }
}

TEST(scaling, passing_a_turn_wakes_a_few_of_the_waiting_workers) {
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::size_t>(usage.ru_nvcsw);
  };
  const std::size_t before = sleeps();
  take_turns(workers, in_stripes);
  EXPECT_LE(sleeps() - before, 8 * blocks);
}

}  // namespace
