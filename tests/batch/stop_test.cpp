#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "files/files.hpp"
#include "support/executors.hpp"
#include "support/sanitizers.hpp"

namespace {

using namespace std::chrono_literals;
using stopping = with_files;

/// `job` would never end by itself.
void expect_cancelled(const std::function<void(std::stop_token)>& job) {
  std::stop_source source;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(20ms);
    source.request_stop();
  });
  EXPECT_THROW(job(source.get_token()), ns::cancelled);
}

TEST_F(stopping, ends_every_kind_of_run) {
  for (const ns::executor& exec : support::executors()) {
    const auto huge = [&](const std::stop_token& token) { return ns::range(0L, 1L << 60).on(exec).stop_on(token); };
    const auto slow = [](long) { std::this_thread::yield(); };
    expect_cancelled([&](const auto& token) { huge(token).for_each(slow); });
    expect_cancelled([&](const auto& token) { huge(token).for_each_ordered(slow); });
    expect_cancelled([&](const auto& token) { std::ignore = huge(token).any_match([](long i) { return i < 0; }); });
    expect_cancelled(
        [&](const auto& token) { huge(token).flat_map([](long i) { return ns::iota(i); }).for_each(slow); });
    expect_cancelled([&](const auto& token) {
      for (const long i : huge(token)) slow(i);
    });
  }
}

TEST_F(stopping, a_token_that_is_stopped_already_runs_no_callback_and_any_token_counts) {
  std::stop_source stopped;
  const std::stop_source idle;
  stopped.request_stop();
  const auto both = [&] {
    return ns::concat(ns::range(0, 9).stop_on(idle.get_token()), ns::range(0, 9).stop_on(stopped.get_token()));
  };
  EXPECT_THROW(both().for_each([](int) { ADD_FAILURE(); }), ns::cancelled);
  EXPECT_EQ(ns::range(0, 9).stop_on(idle.get_token()).stop_on({}).count(), 9);
}

TEST_F(stopping, ends_a_sort_early) {
  const numbers values = random_numbers(1 << 20);
  std::stop_source source;
  std::atomic<long> comparisons = 0;
  const auto less = [&](std::uint64_t a, std::uint64_t b) {
    if (++comparisons == 1000) source.request_stop();
    return a < b;
  };
  const auto sort = [&] {
    return ns::from(values).on(support::simulated(2)).stop_on(source.get_token()).sorted(less).count();
  };
  EXPECT_THROW(sort(), ns::cancelled);
  EXPECT_LT(comparisons, 1 << 20) << "of about 20 million";
}

TEST_F(stopping, the_finer_tasks_of_a_stoppable_sort_give_the_same_order) {
  if (support::thread_sanitized) GTEST_SKIP() << "too slow, and on one thread";
  numbers values = random_numbers(1 << 21);
  const std::stop_source idle;
  const auto sorted = ns::from(values).sequential().stop_on(idle.get_token()).sorted().to_vector();
  std::ranges::sort(values);
  EXPECT_TRUE(sorted == values);
}

TEST_F(stopping, a_stopped_writer_leaves_the_old_file_and_no_other) {
  const std::string target = save("out", "old");
  for (const long last : {500L, 99'999L}) {
    std::stop_source source;
    const auto stop_at_last = [&](long i) { return i == last && source.request_stop(), i; };
    EXPECT_THROW(ns::range(0L, 100'000L).map(stop_at_last).stop_on(source.get_token()).write_stored(target),
                 ns::cancelled);
  }
  EXPECT_EQ(contents(target), "old");
  EXPECT_THAT(listing(), testing::ElementsAre("out"));
}

TEST_F(stopping, ends_waits_for_a_pipe) {
  const std::string pipe = path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const auto read = [&](const std::stop_token& token) { std::ignore = ns::lines(pipe).stop_on(token).count(); };
  const auto write = [&](const std::stop_token& token) { ns::iota(0L).stop_on(token).write_lines(pipe); };
  expect_cancelled(read);  // Nobody has the other end,
  expect_cancelled(write);
  const int other_end = open(pipe.c_str(), O_RDWR);
  expect_cancelled(read);  // and now somebody has, but does nothing.
  expect_cancelled(write);
  close(other_end);
}

TEST_F(stopping, a_stoppable_write_to_a_pipe_is_whole) {
  const std::string pipe = path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::jthread writer(
      [&](const std::stop_token& token) { ns::range(0L, 100'000L).stop_on(token).write_lines(pipe); });
  EXPECT_EQ(count_lines_of(pipe), 100'000);
}

TEST(interrupt_guard, turns_signals_into_a_stop_and_puts_the_handlers_back) {
  for (const int number : {SIGINT, SIGTERM}) {
    const auto before = std::signal(number, SIG_IGN);
    {
      const ns::interrupt_guard outer;
      {
        const ns::interrupt_guard inner;
      }
      EXPECT_FALSE(outer.token().stop_requested());
      // The signal comes with the last element, as when Ctrl-C also ends the writer of a pipe.
      EXPECT_THROW(ns::range(0, 1).stop_on(outer.token()).for_each([&](int) { std::raise(number); }), ns::cancelled);
      EXPECT_EQ(outer.signal(), number);
    }
    EXPECT_EQ(std::signal(number, before), SIG_IGN);
  }
}

TEST(interrupt_guard, a_hangup_stops_it_only_if_it_would_have_ended_the_process) {
  for (const auto disposition : {SIG_DFL, SIG_IGN}) {
    const auto before = std::signal(SIGHUP, disposition);
    {
      const ns::interrupt_guard guard;
      std::raise(SIGHUP);
      EXPECT_EQ(guard.signal(), disposition == SIG_DFL ? SIGHUP : 0);
    }
    EXPECT_EQ(std::signal(SIGHUP, before), disposition);
  }
}

TEST(interrupt_guard, a_second_interrupt_ends_the_process) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto interrupt_twice = [] {
    const ns::interrupt_guard guard;
    std::raise(SIGINT);
    std::fputs("survived one", stderr);
    std::raise(SIGINT);
  };
  EXPECT_EXIT(interrupt_twice(), testing::KilledBySignal(SIGINT), "survived one");
}

}  // namespace
