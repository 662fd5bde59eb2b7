// Plain numbers go through gates in bursts, and those of an array stay where they are.
#include <gmock/gmock.h>

#include <list>
#include <numeric>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"

namespace {

namespace ns = numastream;
using numbers = std::vector<long>;

numbers counting(long size) {
  numbers items(static_cast<std::size_t>(size));
  std::iota(items.begin(), items.end(), 0);
  return items;
}

constexpr auto is_odd = [](long x) { return x % 2 == 1; };
constexpr auto rolled = [](long so_far, long x) { return ((so_far * 31) + x) % 1'000'003; };

TEST(bursts, give_what_loops_give) {
  for (const long size : {0L, 1L, 700L, 70'001L}) {
    const numbers in = counting(size);
    const std::list<long> linked(in.begin(), in.end());
    numbers sums(in.size());
    std::inclusive_scan(in.begin(), in.end(), sums.begin(), std::plus(), -5L);
    numbers rolling;
    long so_far = 7;
    for (long x = 3; x < size && x < 60'000; x += 2) rolling.push_back(so_far = rolled(so_far, x));
    const auto early = [](long x) { return x < 60'000; };
    for (const ns::executor& exec : support::executors()) {
      EXPECT_EQ(ns::from(in).on(exec).scan(-5L, std::plus()).to_vector(), sums);
      EXPECT_EQ(ns::from(in).on(exec).take_while(early).filter(is_odd).skip(1).scan(7L, rolled).to_vector(), rolling);
      EXPECT_EQ(ns::from(linked).on(exec).filter(is_odd).limit(20'000).sum(),
                std::min(size / 2, 20'000L) * std::min(size / 2, 20'000L));
      const auto rises_by_two = [](const numbers& window) { return window.back() - window.front() == 2; };
      EXPECT_EQ(ns::from(in).on(exec).window_sliding(3).filter(rises_by_two).count(), std::max(size - 2, 0L));
    }
  }
}

TEST(bursts, update_elements_in_place) {
  for (const ns::executor& exec : support::executors()) {
    numbers cells = counting(50'000);
    ns::from(cells).on(exec).drop_while([](long x) { return x < 1000; }).for_each([](long& x) { x = 0; });
    for (long& x : ns::from(cells).on(exec)) ++x;
    EXPECT_EQ(std::accumulate(cells.begin(), cells.end(), 0L), (999 * 1000 / 2) + 50'000);
  }
}

TEST(bursts, hand_on_what_came_before_a_failure) {
  const auto failing = [](long so_far, long x) { return x == 30'000 ? throw std::out_of_range("x") : so_far + 1; };
  for (const ns::executor& exec : support::executors()) {
    const auto counted = [&](long most) {
      return ns::range(0L, 90'000L).on(exec).scan(0L, failing).filter([](long) { return true; }).limit(most).count();
    };
    EXPECT_EQ(counted(30'000), 30'000);
    EXPECT_THROW(counted(30'001), std::out_of_range);
  }
}

TEST(bursts, take_any_number_of_results_from_a_gatherer) {
  const auto repeat = [](long& seen, long x, auto& emit) {
    for (long i = 0; i < (x == 700 ? 600'000 : x % 3); ++i) emit(++seen);
  };
  const auto gathered = [&](const ns::executor& exec) {
    return ns::range(0L, 1500L).on(exec).gather([] { return 0L; }, repeat,
                                                [](long seen, auto& emit) { emit(seen + 1); });
  };
  numbers expected = counting(601'501);
  expected.erase(expected.begin());
  for (const ns::executor& exec : {support::simulated(1), support::simulated(7)}) {
    EXPECT_EQ(gathered(exec).to_vector(), expected);
    EXPECT_EQ(gathered(exec).limit(300'000).max(), 300'000);
  }
}

TEST(joining, puts_the_delimiter_between_long_stretches_too) {
  std::string expected = "[0";
  for (int i = 1; i < 40'000; ++i) expected += ", " + std::to_string(i);
  const auto texts = ns::range(0, 40'000).map([](int i) { return std::to_string(i); }).to_vector();
  for (const ns::executor& exec : support::executors()) {
    EXPECT_EQ(ns::from(texts).on(exec).collect(ns::joining(", ", "[", "]")), expected + "]");
  }
}

TEST(iteration, ends_soon_after_a_stop) {
  for (const ns::executor& exec : support::executors()) {
    std::stop_source stopper;
    long last = 0;
    const auto loop = [&] {
      for (const long x : ns::range(0L, 9'000'000L).on(exec).stop_on(stopper.get_token())) {
        last = x;
        if (x == 300'000) stopper.request_stop();
      }
    };
    EXPECT_THROW(loop(), ns::cancelled);
    EXPECT_LE(last, 301'000);
  }
}

TEST(prefix_sum, may_overflow_within_a_block_where_no_running_total_does) {
  const numbers steps{INT64_MIN, 0, INT64_MAX, INT64_MAX};
  EXPECT_THAT(ns::from(steps).grain(2).scan(0L, std::plus()).to_vector(),
              testing::ElementsAre(INT64_MIN, INT64_MIN, -1, INT64_MAX - 1));
}

// On a machine with one node, these are long enough to be written straight into the result.
TEST(to_array, of_a_long_filtered_stream_keeps_its_order_and_its_end) {
  const auto odd_below = [](long bound) {
    return ns::range(0L, 5'000'000L).filter(is_odd).take_while([bound](long x) { return x < bound; }).to_array();
  };
  for (const long bound : {0L, 1000L, 5'000'000L}) {
    const ns::placed_array<long> odd = odd_below(bound);
    ASSERT_EQ(odd.size(), bound / 2);
    for (std::size_t i = 0; i < odd.size(); ++i) ASSERT_EQ(odd[i], (2 * i) + 1);
  }
}

TEST(flat_map, may_return_a_stream_over_a_buffer_that_it_fills_again) {
  const auto three_times = [](long x) {
    thread_local numbers buffer;
    buffer.assign(3, x);
    return ns::from(std::as_const(buffer));
  };
  const numbers in = counting(200);
  numbers expected;
  for (const long x : in) expected.insert(expected.end(), 3, x);
  for (const ns::executor& exec : support::executors()) {
    EXPECT_EQ(ns::from(in).on(exec).flat_map(three_times).to_vector(), expected);
    EXPECT_EQ(ns::from(in).on(exec).flat_map(three_times).limit(1000).to_vector(), expected);
  }
}

}  // namespace
