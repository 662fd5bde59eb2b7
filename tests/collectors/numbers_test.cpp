#include <gmock/gmock.h>

#include <cmath>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using support::fails_with;

TEST(sum, widens_and_throws_only_if_the_true_total_does_not_fit) {
  EXPECT_EQ(ns::from(std::vector(100'000, INT32_MIN)).sum(), 100'000L * INT32_MIN);
  EXPECT_EQ(ns::from(std::vector(100'000, UINT32_MAX)).sum(), 100'000UL * UINT32_MAX);
  EXPECT_EQ(ns::of(UINT64_MAX - 2, 2UL).sum(), UINT64_MAX);
  std::vector<std::int64_t> swings(50'000, INT64_MAX);
  swings.resize(100'000, INT64_MIN);
  for (const ns::executor& exec : support::executors()) {
    EXPECT_EQ(ns::from(swings).on(exec).sum(), -50'000);
    EXPECT_EQ(ns::from(swings).on(exec).take_while([](auto) { return true; }).sum(), -50'000);
  }
  EXPECT_EQ(ns::from(std::vector{INT64_MIN + 1, -1L}).sum(), INT64_MIN);
  EXPECT_THAT([] { return ns::from(std::vector{INT64_MAX, 1L}).sum(); }, fails_with("does not fit"));
  EXPECT_THAT([] { return ns::from(std::vector{INT64_MIN, -1L}).sum(); }, fails_with("does not fit"));
  EXPECT_EQ(ns::from(std::vector(4, UINT64_MAX)).average(), 0x1p64);
}

TEST(sum, is_compensated_and_keeps_infinities) {
  const auto sum_of = [](std::vector<double> values) { return ns::from(values).sum(); };
  EXPECT_EQ(sum_of({1e100, 1, -1e100}), 1);
  EXPECT_EQ(sum_of({1, INFINITY, 1}), INFINITY);
  EXPECT_TRUE(std::isnan(sum_of({INFINITY, -INFINITY})));
  EXPECT_EQ(sum_of({}), 0);
  EXPECT_EQ(ns::of(0x1p24F, 1.0F).sum(), 0x1p24 + 1);
}

TEST(reduce, gives_a_plain_loops_answer) {
  EXPECT_EQ(ns::range(0, 10'000).reduce(10, std::plus()), 49'995'010);
  EXPECT_EQ(ns::of(0.5, 0.25).reduce(0, std::plus()), 0.75);
  EXPECT_EQ(ns::empty<int>().reduce(std::plus()), std::nullopt);
  const auto digit = [](int x) { return static_cast<char>('0' + (x % 10)); };
  const std::string expected = ns::range(0, 5000).sequential().map(digit).collect(ns::to<std::string>());
  ASSERT_EQ(expected.substr(4989), "90123456789");
  for (const ns::executor& exec : support::executors()) {
    EXPECT_EQ(ns::range(0, 5000).on(exec).map(digit).reduce(std::string(), std::plus(), std::plus()), expected);
  }
}

TEST(reduce, uses_the_result_whatever_the_parameters) {
  const std::vector<short> small{1, 9, 3};
  EXPECT_EQ(ns::from(small).reduce([](auto& a, auto& b) { return a + b; }), 13);
  EXPECT_EQ(ns::from(small).reduce([](auto& a, auto& b) -> auto& { return a < b ? b : a; }), 9);
  EXPECT_EQ(ns::from(small).reduce([](short& a, short b) -> short& { return a = static_cast<short>(a * b); }), 27);
  EXPECT_EQ(ns::of("ab", "cde").reduce(0, [](auto& n, auto& text) { return n + text.size(); }, std::plus()), 5);
  EXPECT_EQ(ns::of(0.5, 0.5).reduce(0, std::plus(), std::plus()), 1);
}

TEST(extremes, are_the_first_of_equals_and_put_nan_last) {
  const auto last_digit = [](int x) { return x % 10; };
  for (const ns::executor& exec : support::executors()) {
    EXPECT_EQ(ns::range(3, 50'000).on(exec).min_by(last_digit), 10);
    EXPECT_EQ(ns::range(3, 50'000).on(exec).max_by(last_digit), 9);
  }
  const std::vector<double> values{NAN, 2, 1, NAN};
  EXPECT_EQ(ns::from(values).min(), 1);
  EXPECT_TRUE(std::isnan(*ns::from(values).max()));
  EXPECT_EQ(ns::from(values).statistics().min(), 1);
  EXPECT_TRUE(std::isnan(*ns::from(values).statistics().max()));
  EXPECT_EQ(ns::from(values).distinct().count(), 3);
}

TEST(statistics, summarise_numbers_or_nothing) {
  const auto all = ns::range_closed(-9, 100'000).statistics();
  EXPECT_EQ(all.count(), 100'010);
  EXPECT_EQ(all.sum(), 5'000'050'000 - 45);
  EXPECT_EQ(all.min(), -9);
  EXPECT_EQ(all.max(), 100'000);
  EXPECT_EQ(all.average(), 49'995.5);
  const auto none = ns::range(0, 0).statistics();
  EXPECT_FALSE(none.min() || none.max() || none.average() || ns::range(0, 0).average());
}

TEST(matching, follows_logic_on_empty_streams_too) {
  const auto negative = [](int x) { return x < 0; };
  EXPECT_TRUE(ns::range(0, 0).all_match(negative) && ns::range(0, 0).none_match(negative));
  EXPECT_FALSE(ns::range(-50'000, 1).all_match(negative) || ns::range(-1, 9).none_match(negative));
  EXPECT_EQ(ns::range(0, 0).find_any(), std::nullopt);
  EXPECT_EQ(ns::range(-1, 9).filter(negative).find_any(), -1);
}

TEST(make_collector, takes_large_states_and_exact_ones) {
  using histogram = std::array<int, 1000>;
  std::atomic<int> states = 0;
  const auto start = [&] { return ++states, histogram{}; };
  const auto add = [](histogram& counts, int x) { ++counts[x % 1000]; };
  const auto merge = [](histogram& a, const histogram& b) { std::ranges::transform(a, b, a.begin(), std::plus()); };
  const auto first = [](const histogram& counts) { return counts[0]; };
  const auto numbers = [] { return ns::range(0, 100'000).on(support::simulated(4)); };
  EXPECT_EQ(numbers().collect(ns::make_collector(start, add, merge, first, ns::exact_and_commutative)), 100);
  EXPECT_LE(states.exchange(0), 4);
  EXPECT_EQ(numbers().unordered().collect(start, add, merge)[7], 100);
  EXPECT_LE(states.exchange(0), 4);
  EXPECT_EQ(numbers().collect(start, add, merge)[7], 100);
  EXPECT_GT(states, 4);
}

}  // namespace
