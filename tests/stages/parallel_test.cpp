// What Java runs on one thread must not run on one here.
#include <gmock/gmock.h>

#include <sstream>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"

namespace {

namespace ns = numastream;
using testing::ElementsAre;

constexpr auto any = [](const auto&) { return true; };
constexpr auto next = [](int x) { return x + 1; };

struct meeting {
  support::rendezvous* threads;
  void operator()(const auto& /*item*/) const { threads->meet(); }
};

// Four workers must be inside the stage before `stages` at once, and in another run, inside the one after.
template <class Stages>
void expect_parallel_around(Stages stages) {
  for (const bool before : {true, false}) {
    support::rendezvous alone(1);
    support::rendezvous four(4);
    auto source = ns::range(0, 64).on(support::simulated(4)).filter(any).peek(meeting{before ? &four : &alone});
    stages(std::move(source)).for_each(meeting{before ? &alone : &four});
    EXPECT_TRUE(four.met()) << (before ? "upstream" : "downstream");
  }
}

TEST(parallel, around_stateful_stages) {
  expect_parallel_around([](auto s) { return s.skip(2).limit(50); });
  expect_parallel_around([](auto s) { return s.take_while(any).drop_while([](int x) { return x < 2; }); });
  expect_parallel_around([](auto s) { return s.distinct().scan(0, std::plus()).enumerate(); });
  expect_parallel_around([](auto s) { return s.window_sliding(2).window_fixed(2); });
}

template <class Run>
void expect_parallel(Run run) {
  support::rendezvous four(4);
  run(support::simulated(4), meeting{&four});
  EXPECT_TRUE(four.met());
}

TEST(parallel, after_sources_that_one_thread_reads) {
  expect_parallel([](const auto& exec, auto meet) { ns::iterate(0, next).on(exec).limit(8).for_each(meet); });
  expect_parallel([](const auto& exec, auto meet) {
    std::istringstream text("1 2 3 4 5 6 7 8");
    ns::from(std::views::istream<int>(text)).on(exec).for_each(meet);
  });
}

TEST(parallel, before_ordered_terminals) {
  expect_parallel([](const auto& exec, auto meet) { ns::range(0, 8).on(exec).peek(meet).for_each_ordered(any); });
  expect_parallel([](const auto& exec, auto meet) {
    auto stream = ns::range(0, 5).on(exec).peek(meet);
    EXPECT_THAT(std::vector<int>(stream.begin(), stream.end()), ElementsAre(0, 1, 2, 3, 4));
  });
}

TEST(parallel, within_one_large_inner_stream) {
  expect_parallel([](const auto& exec, auto meet) {
    ns::of(100'000).on(exec).flat_map_parallel([](int size) { return ns::range(0, size); }).for_each(meet);
  });
}

TEST(endless, ends_after_any_stage) {
  const auto endless_from = [](long first) { return ns::iota(first); };
  const auto endless_view = [](long first) { return std::views::iota(first); };
  const auto small = [](long x) { return x <= 5; };
  for (const ns::executor& exec : support::executors()) {
    EXPECT_THAT(ns::of(1L).on(exec).flat_map(endless_from).limit(5).to_vector(), ElementsAre(1, 2, 3, 4, 5));
    // Nothing follows the fifth element, so no stage may sit on it.
    EXPECT_EQ(
        ns::iota(1L).on(exec).flat_map(endless_view).filter(small).distinct().scan(0L, std::plus()).limit(5).max(), 15);
    EXPECT_EQ(ns::iota(1L).on(exec).flat_map(endless_from).filter(small).window_fixed(5).find_first()->back(), 5);
    EXPECT_EQ(ns::concat(ns::iterate(0, next), ns::of(-1)).on(exec).skip(3).step_by(2).take_while(small).sum(), 8);
    const auto emit_forever = [](long x, auto& emit) {
      while (emit(x++)) {
      }
    };
    EXPECT_EQ(ns::iota(1L).on(exec).map_multi(emit_forever).filter(small).limit(5).sum(), 15);
  }
}

TEST(iteration, stops_when_the_loop_is_left_and_rethrows_in_place) {
  for (const ns::executor& exec : support::executors()) {
    int last = 0;
    for (const int x : ns::iterate(0, next).on(exec)) {
      last = x;
      if (x == 1000) break;
    }
    EXPECT_EQ(last, 1000);
    const auto until_777 = [](int x) { return x < 777 ? x : throw std::out_of_range("x"); };
    EXPECT_THROW(for (const int x : ns::iota(0).on(exec).map(until_777)) last = x, std::out_of_range);
    EXPECT_EQ(last, 776);
  }
  static_assert(std::ranges::input_range<decltype(ns::range(0, 1))>);
}

}  // namespace
