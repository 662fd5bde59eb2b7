#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <semaphore>
#include <thread>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using namespace std::chrono_literals;

void consume(ns::channel<int>& queue, const ns::executor& exec, const std::function<void(int)>& action,
             const std::stop_token& token = {}) {
  ns::from(queue).on(exec).stop_on(token).for_each(action);
}

std::future<void> push_for_ever(ns::channel<int>& queue) {
  return std::async(std::launch::async, [&] {
    for (int i = 0; queue.push(i); ++i) {
    }
  });
}

TEST(channel, delivers_everything_once_in_each_producers_order) {
  constexpr int each = 3000;
  for (std::size_t capacity = 1; const ns::executor& exec : support::executors()) {
    ns::channel<std::unique_ptr<int>> queue(std::exchange(capacity, 3 * capacity));
    const std::jthread closer([&] {
      std::vector<std::jthread> producers;
      for (int first = 0; first < 4 * each; first += each) {
        producers.emplace_back([&, first] {
          for (int i = 0; i < each; ++i) queue.push(std::make_unique<int>(first + i));
        });
      }
      producers.clear();
      queue.close();
    });
    std::array<int, 4> next{};
    for (const auto& item : ns::from(queue).on(exec).to_vector()) ASSERT_EQ(*item % each, next[*item / each]++);
    EXPECT_THAT(next, testing::Each(each));
  }
}

TEST(channel, a_push_that_races_with_close_is_delivered_or_refused) {
  for (int round = 0; round < 50; ++round) {
    ns::channel<int> queue(7);
    int pushed = 0;
    std::atomic<int> seen = 0;
    std::jthread producer([&] { EXPECT_THROW(for (;; ++pushed) queue.push(pushed), ns::channel_closed); });
    consume(queue, support::simulated(3), [&](int) { ++seen > round ? queue.close() : void(); });
    producer.join();
    EXPECT_EQ(seen, pushed);
  }
}

TEST(channel, holds_producers_back_at_its_capacity) {
  ns::channel<int> queue(5);
  for (int i = 0; i < 5; ++i) queue.push(i);
  auto sixth = std::async(std::launch::async, [&] { queue.push(5), queue.close(); });
  EXPECT_EQ(sixth.wait_for(50ms), std::future_status::timeout);
  EXPECT_EQ(ns::from(queue).sum(), 15);
}

TEST(channel, a_lone_element_passes_every_stage_at_once) {
  for (const ns::executor& exec : support::executors()) {
    ns::channel<int> queue(1000);
    std::binary_semaphore handled(0);
    const std::jthread producer([&] {
      for (int i = 0; i < 20; ++i, handled.acquire()) queue.push(i);
    });
    // It also ends without another push, and without close.
    ns::from(queue).on(exec).distinct().limit(20).for_each_ordered([&](int) { handled.release(); });
  }
}

TEST(channel, slow_elements_are_shared_out) {
  ns::channel<int> queue(4);
  for (int i = 0; i < 4; ++i) queue.push(i);
  queue.close();
  std::latch all_at_once(4);
  consume(queue, support::simulated(4), [&](int) { all_at_once.arrive_and_wait(); });
  EXPECT_TRUE(all_at_once.try_wait());
}

TEST(channel, an_idle_one_uses_no_cpu) {
  const auto cpu_seconds = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  ns::channel<int> queue(10);
  const std::jthread watcher([&] {
    std::this_thread::sleep_for(100ms);
    const double before = cpu_seconds();
    std::this_thread::sleep_for(300ms);
    EXPECT_LT(cpu_seconds() - before, 0.01);
    queue.close();
  });
  consume(queue, support::simulated(4), [](int) {});
}

TEST(channel, a_failure_releases_producers_with_an_error) {
  for (const ns::executor& exec : support::executors()) {
    ns::channel<int> queue(4);
    std::future<void> producer = push_for_ever(queue);
    auto outlives_its_terminal = ns::from(queue).on(exec);
    EXPECT_THROW(outlives_its_terminal.for_each([](int i) { i == 100 ? throw std::logic_error("") : void(); }),
                 std::logic_error);
    EXPECT_THROW(producer.get(), ns::channel_closed);
  }
}

TEST(channel, a_failure_or_a_stop_wakes_the_worker_that_waits_for_more) {
  for (const ns::executor& exec : support::executors()) {
    ns::channel<int> fails(4);
    fails.push(0);
    EXPECT_THROW(consume(fails, exec, [](int) { std::this_thread::sleep_for(5ms), throw std::logic_error(""); }),
                 std::logic_error);

    ns::channel<int> stopped(4);
    std::stop_source source;
    const std::jthread stopper([&] { std::this_thread::sleep_for(5ms), source.request_stop(); });
    EXPECT_THROW(consume(stopped, exec, [](int) {}, source.get_token()), ns::cancelled);
    EXPECT_THROW(stopped.push(0), ns::channel_closed);
  }
}

TEST(channel, push_returns_false_once_the_pipeline_needs_no_more) {
  ns::channel<int> queue(4);
  std::future<void> producer = push_for_ever(queue);
  EXPECT_EQ(ns::from(queue).skip(50).find_first(), 50);
  EXPECT_NO_THROW(producer.get());
}

TEST(channel, misuse_is_named) {
  EXPECT_THAT([] { ns::channel<int>(0); }, support::fails_with("at least 1"));
  EXPECT_THAT([] { ns::channel<int>(SIZE_MAX); }, support::fails_with("does not fit"));
  ns::channel<int> queue(1);
  std::ignore = ns::from(queue).on(ns::executor::standard());
  EXPECT_THAT([&] { std::ignore = ns::from(queue); }, support::fails_with("feeds one pipeline"));
}

TEST(channel, that_fails_throws_the_cause_after_its_elements) {
  ns::channel<int> queue(4);
  queue.push(7);
  queue.fail(std::make_exception_ptr(std::length_error("the sensor broke")));
  queue.close();
  EXPECT_THAT([&] { queue.push(8); }, support::fails_with("a producer has failed"));
  int seen = 0;
  EXPECT_THROW(consume(queue, support::simulated(4), [&](int x) { seen += x; }), std::length_error);
  EXPECT_EQ(seen, 7);
}

TEST(channel, that_is_closed_by_unwinding_has_failed) {
  ns::channel<int> queue(4);
  std::future<void> producer = std::async(std::launch::async, [&] {
    const std::unique_ptr<ns::channel<int>, void (*)(ns::channel<int>*)> closer(&queue,
                                                                                [](auto* own) { own->close(); });
    queue.push(1);
    throw std::length_error("the sensor broke");
  });
  EXPECT_THAT([&] { consume(queue, support::simulated(4), [](int) {}); }, support::fails_with("a producer failed"));
  EXPECT_THROW(producer.get(), std::length_error);
}

}  // namespace
