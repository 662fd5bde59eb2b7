#include <gmock/gmock.h>

#include <random>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"

namespace {

namespace ns = numastream;

// Up to 256 outer elements, inner ranges may be shared among the workers.
class flat_map_of : public testing::TestWithParam<int> {
 protected:
  static auto outer() { return ns::range(0, GetParam()).on(support::simulated(4)); }
};
INSTANTIATE_TEST_SUITE_P(outer_counts, flat_map_of, testing::Values(1, 255, 256, 257));

TEST_P(flat_map_of, streams_with_a_generator_of_their_own) {
  constexpr int draws = 700;
  const auto walk = [](int seed) {
    return ns::range(0, draws).map([own = std::make_shared<std::minstd_rand>(seed + 1)](int) { return (*own)(); });
  };
  std::vector<std::minstd_rand::result_type> expected;
  for (int seed = 0; seed < GetParam(); ++seed) {
    std::generate_n(std::back_inserter(expected), draws, std::minstd_rand(seed + 1));
  }
  EXPECT_TRUE(outer().flat_map(walk).to_vector() == expected);
}

thread_local std::array<int, 3> buffer;

TEST_P(flat_map_of, streams_that_read_what_the_function_has_just_written) {
  const auto fill = [](int x) { return buffer.fill(x), ns::range(0, 3); };
  const auto read = [](int i) { return buffer[i]; };
  const auto view = [](int x) { return buffer.fill(x), std::span(buffer); };
  const std::vector<int> expected = ns::range(0, 3 * GetParam()).map([](int i) { return i / 3; }).to_vector();
  EXPECT_EQ(outer().flat_map([=](int x) { return fill(x).map(read); }).to_vector(), expected);
  EXPECT_EQ(outer().flat_map(fill).map(read).to_vector(), expected);
  EXPECT_EQ(outer().map(view).flat_map(std::identity()).to_vector(), expected);
}

TEST_P(flat_map_of, members_follow_straight_after_a_peek) {
  const auto rows = outer().map([](int x) { return std::vector(3, x); }).to_vector();
  auto watched = ns::from(rows).on(support::simulated(4)).peek([](const auto& row) { buffer[0] = row[0]; });
  EXPECT_TRUE(watched.flat_map(std::identity()).all_match([](int x) { return x == buffer[0]; }));
}

TEST_P(flat_map_of, streams_are_alive_one_to_a_worker) {
  const auto token = std::make_shared<int>();
  const auto holding = [&](int) { return ns::range(0, 10).map([token](int) { return token.use_count() - 1; }); };
  EXPECT_LE(outer().flat_map(holding).max(), 4 * 4);  // Moving a stream copies what its lambda holds as const.
}

TEST_P(flat_map_of, ranges_give_the_same_when_shared) {
  const auto row = [](int x) { return std::vector<int>(x % 7 * 100, x); };
  const std::vector<std::vector<int>> rows = outer().map(row).to_vector();
  std::vector<int> expected;
  for (const std::vector<int>& each : rows) expected.insert(expected.end(), each.begin(), each.end());
  EXPECT_EQ(outer().flat_map_parallel(row).to_vector(), expected);
  EXPECT_EQ(ns::from(rows).on(support::simulated(4)).flat_map(std::identity()).to_vector(), expected);
}

TEST(flat_map, shares_a_range_that_is_a_member) {
  struct document {
    std::vector<int> words;
  };
  const std::vector<document> one{{std::vector<int>(100'000)}};
  support::rendezvous workers(4);
  ns::from(one).on(support::simulated(4)).flat_map(&document::words).for_each([&](int) { workers.meet(); });
  EXPECT_TRUE(workers.met());
}

}  // namespace
