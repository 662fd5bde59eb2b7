#include <gmock/gmock.h>

#include <bit>
#include <numeric>
#include <random>
#include <thread>

#include "numastream/numastream.hpp"
#include "support/allocations.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using ns::detail::block_order;
using ns::detail::block_plan;
using support::heap_use_of;

constexpr auto is_even = [](auto x) { return x % 2 == 0; };

TEST(block_plan, covers_every_position_once) {
  for (const auto order : {block_order::any, block_order::in_order}) {
    for (const std::size_t grain : {0UL, 1UL, 7UL, SIZE_MAX}) {
      for (const std::size_t smallest : {1UL, 64UL}) {
        for (const std::size_t size : {0UL, 1UL, 15UL, 16UL, 17UL, 48UL, 1000UL, 1024UL, 262'128UL, 300'001UL}) {
          const block_plan plan({.size = size, .smallest_block = smallest}, order, grain);
          ASSERT_EQ(plan.start_of(0), 0);
          ASSERT_EQ(plan.start_of(plan.count()), size);
          for (std::size_t i = 0; size > 0 && i < plan.count(); ++i) ASSERT_LT(plan.start_of(i), plan.start_of(i + 1));
        }
      }
    }
  }
  EXPECT_LE(block_plan({.size = SIZE_MAX - 1}, block_order::any).count(), 262'144);
  EXPECT_EQ(block_plan({.size = std::size_t{1} << 28U}, block_order::any).count(), 4096);
  EXPECT_GE(block_plan({.size = std::size_t{1} << 36U}, block_order::any).count(), 4 * 24 * 384);
  EXPECT_LE(block_plan({.size = SIZE_MAX - 1}, block_order::any, 1).count(), 65536);
}

TEST(same_result, floating_point_bits_do_not_depend_on_workers) {
  std::mt19937_64 random(1);
  std::vector<double> values(300'001);
  for (double& value : values) value = std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 200));
  const auto results = [&](auto configure) {
    const auto positive = [](double x) { return x > 0; };
    return std::array{std::bit_cast<std::uint64_t>(configure(ns::from(values)).sum()),
                      std::bit_cast<std::uint64_t>(configure(ns::from(values)).reduce(0.0, std::plus())),
                      std::bit_cast<std::uint64_t>(
                          configure(ns::from(values)).filter(positive).limit(99'999).reduce(0.0, std::plus()))};
  };
  const auto expected = results([](auto stream) { return stream.sequential(); });
  for (const ns::executor& exec : support::executors()) {
    EXPECT_EQ(results([&](auto stream) { return stream.on(exec); }), expected);
    EXPECT_EQ(ns::range(0, 100'000).on(exec).map([](int) { return 0.1; }).sum(), 10000.0);
  }
}

TEST(same_result, sequential_runs_in_order_on_the_caller) {
  std::vector<int> seen;
  ns::range(0, 100'000)
      .on(support::simulated(8))
      .sequential()
      .for_each([&, caller = std::this_thread::get_id()](int x) {
        ASSERT_EQ(std::this_thread::get_id(), caller);
        seen.push_back(x);
      });
  EXPECT_EQ(seen, ns::range(0, 100'000).to_vector());
}

TEST(no_garbage, allocations_do_not_grow_with_the_input) {
  const ns::executor exec = support::simulated(4, ns::stealing::any);
  const auto use = [&](std::int64_t size) {
    return heap_use_of([&] {
      EXPECT_EQ(ns::range(0, size).on(exec).filter(is_even).count(), size / 2);
      EXPECT_GT(ns::range(0, size).on(exec).map([](auto x) { return 0.5 * static_cast<double>(x); }).sum(), 0);
      ns::range(0, size / 16).on(exec).map(ns::sha256).for_each([](const ns::digest&) {});
    });
  };
  use(1 << 16);
  const support::heap_use large = use(support::sanitized ? 1 << 20 : 1 << 25);
  EXPECT_LE(large.allocations, 40 * exec.workers());  // Each of the three runs has at least 256 blocks.
  EXPECT_LE(large.peak_bytes, 128 << 10);
}

TEST(bounded_memory, ordered_runs_hold_a_few_blocks_per_worker) {
  if (support::sanitized) GTEST_SKIP() << "too slow at the sizes that show a bound";
  const ns::executor exec = support::simulated(2);
  const auto bounded = [](auto body) {
    const support::heap_use use = heap_use_of(body);
    EXPECT_LE(use.peak_bytes, 12 << 20);
    EXPECT_LE(use.allocations, 400);
  };
  bounded([&] { EXPECT_EQ(ns::iterate(1, [](int x) { return x + 1; }).on(exec).limit(1e8).sum(), 5000000050000000); });
  bounded([&] {
    std::int64_t next = 0;
    ns::iota(0L).on(exec).filter(is_even).limit(10'000'000).for_each_ordered([&](std::int64_t x) {
      next += x == 2 * next;
    });
    EXPECT_EQ(next, 10'000'000);
  });
  bounded([&] {
    std::int64_t count = 0;
    const auto long_row = [](int) { return std::views::iota(0L, 5'000'000L); };
    for (const std::int64_t x : ns::range(0, 3).on(exec).flat_map(long_row)) count += x >= 0;
    EXPECT_EQ(count, 15'000'000);
  });
  bounded([&] { EXPECT_EQ(ns::range(0L, 3'000'000L).on(exec).window_sliding(3).count(), 2'999'998); });
  const auto large_texts = [&, text = std::string(16'000, 'x')] {
    ns::range(0, 50'000).on(exec).map([&](int) { return text; }).for_each_ordered([](const auto&) {});
  };
  EXPECT_LE(heap_use_of(large_texts).peak_bytes, 12 << 20);
  const auto top = [&] { EXPECT_EQ(ns::range(0L, 20'000'000L).on(exec).sorted().limit(10).sum(), 45); };
  EXPECT_LE(heap_use_of(top).peak_bytes, 1 << 20);
}

TEST(failure, stops_the_run_and_leaves_the_executor_usable) {
  for (const ns::executor& exec : support::executors()) {
    std::atomic<std::int64_t> calls = 0;
    std::atomic<bool> thrown = false;
    EXPECT_THROW(ns::range(0, 1'000'000'000).on(exec).for_each([&](int) {
      if (!thrown.exchange(true)) throw std::out_of_range("first");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++calls;
    }),
                 std::out_of_range);
    const std::int64_t at_return = calls;
    EXPECT_LT(at_return, 5000);
    EXPECT_EQ(ns::range_closed(1, 100).on(exec).sum(), 5050);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_EQ(calls, at_return);
  }
}

TEST(failure, is_prompt_when_slow_elements_follow_cheap_ones) {
  support::rendezvous two(2);
  std::atomic<int> slow_calls = 0;
  const auto action = [&](int x) {
    if (x < 3'000'000) return;
    two.meet();
    if (++slow_calls == 1) throw std::out_of_range("x");
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  };
  EXPECT_THROW(ns::range(0, 8'000'000).on(support::simulated(2, ns::stealing::any)).for_each(action),
               std::out_of_range);
  EXPECT_LE(slow_calls, 1100);
}

TEST(same_result, sequential_predicates_see_the_effects_of_later_stages) {
  std::vector<bool> crossed(2000);
  int primes = 0;
  auto candidates =
      ns::range(2, 2000).filter([&](int x) { return !crossed[x]; }).take_while([&](int) { return primes < 168; });
  candidates = candidates.sequential();
  candidates.for_each([&](int prime) {
    for (int multiple = prime; multiple < 2000; multiple += prime) crossed[multiple] = true;
    ++primes;
  });
  EXPECT_EQ(primes, 168);
  EXPECT_TRUE(crossed[997] && !crossed[1009]);
}

TEST(failure, count_runs_the_stages) {
  EXPECT_THROW((void)ns::range(0, 9).map([](int) -> int { throw std::out_of_range("x"); }).count(), std::out_of_range);
}

TEST(failure, past_a_cut_is_dropped_and_before_it_is_not) {
  for (const ns::executor& exec : support::executors()) {
    for (const int bad : {3, 40, 5000}) {
      const auto checked = [bad](int x) { return x < bad ? x : throw std::out_of_range("x"); };
      const auto source = [&] { return ns::range(0, 100'000).on(exec).map(checked).filter([](int) { return true; }); };
      EXPECT_EQ(source().limit(bad).count(), bad);
      EXPECT_THROW((void)source().limit(bad + 1).count(), std::out_of_range);
      EXPECT_TRUE(source().any_match([&](int x) { return x == bad - 1; }));
      EXPECT_THROW((void)source().any_match([&](int x) { return x == bad; }), std::out_of_range);
      EXPECT_EQ(source().scan(0L, std::plus()).distinct().take_while([&](long x) { return x < 3; }).count(), 2);
      EXPECT_EQ(ns::concat(source().limit(bad), ns::of(7)).count(), bad + 1);
      EXPECT_EQ(ns::range(0, 100'000).on(exec).drop_while([&](int x) { return checked(x) < bad - 1; }).count(),
                100'001 - bad);
    }
  }
}

TEST(stream, is_lazy_and_used_once) {
  std::atomic<int> calls = 0;
  auto stream = ns::range(0, 10).map([&](int x) { return ++calls, x; }).filter(is_even);
  auto copy = stream;
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(stream.sum(), 20);
  EXPECT_EQ(calls, 10);
  EXPECT_THAT([&] { return stream.sum(); }, support::fails_with("used already"));
  EXPECT_EQ(copy.sum(), 20);
  EXPECT_THAT([] { return ns::range(0, 1).grain(0); }, support::fails_with("grain"));
}

}  // namespace
