// The report's work and longest chain, against steps of known length. A sleep lasts at least as long as it says,
// however busy the machine is, so each test bounds a time from below, or compares two that lie far apart.
#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"

namespace {

namespace ns = numastream;
using namespace std::chrono_literals;

constexpr int count = 400;

void take_a_millisecond(int /*element*/) { std::this_thread::sleep_for(1ms); }

template <class Job>
ns::locality_report report_of(const Job& job) {
  ns::locality_report report;
  job(ns::range(0, count).on(support::simulated(16)).grain(1).measure(report));
  return report;
}

/// A pause of the whole machine can only lengthen a chain.
template <class Job>
double best_parallelism(const Job& job, double enough) {
  double best = 0;
  for (int tries = 0; tries < 5 && best < enough; ++tries) best = std::max(best, report_of(job).parallelism());
  return best;
}

TEST(parallelism, is_high_for_independent_elements) {
  EXPECT_GE(best_parallelism([](auto numbers) { numbers.for_each(take_a_millisecond); }, 20), 20);
}

TEST(parallelism, is_high_for_slow_stages_around_a_short_turn) {
  const auto job = [](auto numbers) {
    return numbers.peek(take_a_millisecond).scan(0, std::plus()).peek(take_a_millisecond).count();
  };
  EXPECT_GE(best_parallelism(job, 20), 20);
}

TEST(parallelism, sees_a_step_that_holds_the_turn) {
  const ns::locality_report report = report_of([](auto numbers) { numbers.for_each_ordered(take_a_millisecond); });
  EXPECT_GE(report.chain_seconds(), count * 1e-3);
  EXPECT_LT(report.parallelism(), 1.5) << "waiting for the turn is not work";
}

TEST(parallelism, sees_one_slow_element) {
  const auto job = [](auto numbers) {
    numbers.for_each([](int x) { std::this_thread::sleep_for(x == 77 ? 100ms : 0ms); });
  };
  EXPECT_GE(report_of(job).chain_seconds(), 0.1);
}

TEST(parallelism, sees_a_step_between_passes) {
  const auto slow_finish = [](std::size_t total) { return std::this_thread::sleep_for(100ms), total; };
  const auto job = [&](auto numbers) { return numbers.collect(ns::collecting_and_then(ns::counting(), slow_finish)); };
  EXPECT_GE(report_of(job).chain_seconds(), 0.1);
}

}  // namespace
