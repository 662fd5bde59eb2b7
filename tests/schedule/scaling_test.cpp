// What a block costs the scheduler must not grow with the number of workers. These tests count, and time nothing.
#include <gtest/gtest.h>

#include <set>

#include "schedule/pass.hpp"
#include "schedule/signal.hpp"

namespace {

namespace ns = numastream;
using namespace ns::detail;

constexpr std::size_t blocks = 4096;

/// The calling thread plays every worker. Each arrives while those before it are inside their first block, so all
/// seats are held at once, and as many threads again come too late for one.
scheduling_cost cost_of_pass(std::size_t workers, ns::stealing stealing, block_order order, bool on_one_node) {
  static const ns::topology machine = ns::topology::from_synthetic("numa:24 core:16 pu:1");
  const executor_state executor({.stealing = stealing, .workers = workers, .topology = machine});
  const block_plan plan({.size = blocks}, order, 1);
  const auto home_of = [&](std::size_t position) { return home{.node = on_one_node ? 5 : int(position % 24)}; };

  scheduling_cost total;
  std::vector<int> visits(blocks);
  std::set<std::size_t> seats_used;
  pass* running = nullptr;
  const auto arrive = [&] {
    const scheduling_cost spent = running->take_part(false);
    total.reads += spent.reads;
    total.writes += spent.writes;
  };
  const auto work = [&](const block& at) {
    for (std::size_t i = at.lo; i < at.hi; ++i) ++visits[i];
    if (seats_used.insert(at.seat).second) {
      arrive();
      arrive();
    }
    return true;
  };
  pass subject(executor, workers, plan, home_of, work, nullptr, stop_check());
  running = &subject;
  arrive();

  EXPECT_EQ(visits, std::vector<int>(blocks, 1));
  const bool one_team = on_one_node && stealing == ns::stealing::none && order != block_order::in_order;
  EXPECT_EQ(seats_used.size(), one_team ? workers / 24 : workers);
  return total;
}

TEST(scaling, a_block_costs_one_read_and_one_write_for_any_number_of_workers) {
  for (const auto stealing : {ns::stealing::nearest, ns::stealing::none, ns::stealing::any}) {
    for (const auto order : {block_order::any, block_order::joined, block_order::in_order}) {
      for (const bool on_one_node : {false, true}) {
        SCOPED_TRACE(testing::Message() << to_string(stealing) << ", order " << int(order) << ", " << on_one_node);
        for (const std::size_t workers : {24, 384}) {
          // A thread also pays for a seat, and for a look at each node when it comes and when it goes.
          const scheduling_cost cost = cost_of_pass(workers, stealing, order, on_one_node);
          EXPECT_LE(cost.reads, blocks + (2 * workers * 2 * 24)) << workers;
          EXPECT_LE(cost.writes, blocks + (2 * workers) + 24) << workers;
        }
      }
    }
  }
}

TEST(scaling, passing_a_turn_wakes_one_of_384_waiting_workers) {
  const auto ring = std::make_unique<signal_ring>();
  ring->fit(384);
  std::set<const void*> signals;
  for (std::size_t index = 1000; index < 1384; ++index) signals.insert(&ring->for_block(index));
  EXPECT_EQ(signals.size(), 384);
}

}  // namespace
