#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <istream>
#include <ranges>
#include <thread>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"

namespace {

namespace ns = numastream;

/// The numbers 0 to 99, as from a pipe that stays open: a read past them would wait for ever, and is counted instead.
class open_pipe : public std::streambuf {
 public:
  open_pipe() {
    for (int i = 0; i < 100; ++i) text_ += std::to_string(i) + '\n';
    setg(text_.data(), text_.data(), text_.data() + text_.size());
  }

  std::istream in{this};
  std::atomic<int> waits = 0;

 private:
  int underflow() override { return ++waits, EOF; }

  std::string text_;
};

// Slow enough for another worker to read on meanwhile, if it may.
bool is_last(int x) {
  if (x == 99) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return x == 99;
}

template <class Job>
void expect_no_wait(Job job) {
  open_pipe input;
  EXPECT_TRUE(job(ns::from(std::views::istream<int>(input.in)).on(support::simulated(4))));
  EXPECT_EQ(input.waits, 0);
}

TEST(live_input, is_not_read_once_the_answer_is_known) {
  expect_no_wait([](auto in) { return in.any_match(is_last); });
  expect_no_wait([](auto in) { return in.distinct().filter(is_last).limit(1).count() == 1; });
  expect_no_wait([](auto in) { return in.take_while(std::not_fn(is_last)).count() == 99; });
  expect_no_wait([](auto in) { return std::ranges::any_of(in.begin(), in.end(), is_last); });
}

TEST(live_input, may_come_through_generate) {
  open_pipe input;
  const auto next = [&input, x = 0]() mutable { return input.in >> x, x; };
  EXPECT_TRUE(ns::generate(next).on(support::simulated(4)).any_match(is_last));
  EXPECT_EQ(input.waits, 0);
}

}  // namespace
