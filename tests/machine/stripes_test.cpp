#include "numastream/detail/machine/stripes.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "machine/pages.hpp"
#include "numastream/numastream.hpp"

namespace {

namespace ns = numastream;
using namespace ns::detail;

ns::executor with_workers(std::size_t workers) {
  return ns::executor({.workers = workers, .topology = ns::topology::from_synthetic("numa:6 core:8 pu:1")});
}

TEST(stripes, cover_every_position_in_proportion_to_the_workers) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const ns::executor exec = with_workers(1 + (random() % 48));
    const ns::worker_layout& layout = exec.layout();
    const std::size_t size = 1 + (random() >> (20 + (random() % 44)));
    const std::vector<stripe> stripes = deal_stripes(size, ordered_block_for(size), layout);
    ASSERT_EQ(stripes.back().end, size);
    EXPECT_LE(stripes.size(), most_stripes + layout.teams().size());
    std::map<int, std::size_t> positions;
    for (std::size_t i = 0, start = 0; i < stripes.size(); start = stripes[i++].end) {
      ASSERT_GT(stripes[i].end, start);
      positions[stripes[i].node] += stripes[i].end - start;
    }
    for (const ns::worker_layout::team& team : layout.teams()) {
      EXPECT_NEAR(double(positions[team.node]), double(size) * double(team.size) / double(exec.workers()), 1.01);
    }
  }
}

TEST(stripes, of_many_arrays_leave_the_process_most_of_its_mappings) {
  const ns::executor exec = with_workers(6);
  std::vector<placed_memory> arrays;
  arrays.reserve(100);
  while (arrays.size() < 100) arrays.emplace_back(std::size_t{1} << 26U, 1, 1, ns::placement::striped, exec.layout());
  EXPECT_LE(planned_parts(), 20'000);
  EXPECT_GE(planned_parts(), 4'000);
}

TEST(stripes, of_a_result_follow_those_of_its_source) {
  const ns::executor exec = with_workers(12);
  const auto parts = ns::range(0L, 1L << 21).on(exec).to_array(ns::placement::partitioned);
  const auto beside = ns::from(parts).on(exec).map([](long x) { return int(x); }).to_array();
  const auto restriped = ns::from(parts).on(exec).to_array(ns::placement::striped);
  int differences = 0;
  for (std::size_t i = 8192; i < parts.size(); i += 16384) {
    differences += spread_node_of(&beside[i]) != spread_node_of(&parts[i]) ? 1 : 0;
    if (i < 120 * 16384) EXPECT_EQ(spread_node_of(&restriped[i]), int(i / 32768 % 6));  // In whole cycles.
  }
  EXPECT_EQ(differences, 0);
}

}  // namespace
