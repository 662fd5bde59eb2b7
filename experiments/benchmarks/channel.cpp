// 40-byte messages from producer threads to a consumer that sums them, through ns::channel and through other queues.
#include <concurrentqueue/blockingconcurrentqueue.h>
#include <oneapi/tbb/concurrent_queue.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <numastream/numastream.hpp>
#include <string>
#include <thread>
#include <vector>

#include "contest.hpp"

namespace ns = numastream;

namespace {

struct message {
  std::uint64_t id;
  std::array<std::uint64_t, 4> payload;
};

constexpr std::uint64_t messages = 1 << 20;

/// Threads that `send` all the messages between them, and then each call `done`.
std::vector<std::jthread> produce(std::uint64_t threads, auto send, auto done) {
  std::vector<std::jthread> producers;
  for (std::uint64_t first = 0; first < threads; ++first) {
    producers.emplace_back([=] {
      for (std::uint64_t id = first; id < messages; id += threads) send(message{id, {id, id, id, id}});
      done();
    });
  }
  return producers;
}

std::uint64_t through_channel(std::size_t capacity, std::uint64_t threads) {
  ns::channel<message> queue(capacity);
  std::atomic<std::uint64_t> working = threads;
  const auto producers = produce(
      threads, [&](const message& next) { queue.push(next); },
      [&] {
        if (--working == 0) queue.close();
      });
  return ns::from(queue).map(&message::id).sum();
}

std::uint64_t through_tbb(std::size_t capacity, std::uint64_t threads) {
  tbb::concurrent_bounded_queue<message> queue;
  queue.set_capacity(static_cast<std::ptrdiff_t>(capacity));
  const auto producers = produce(threads, [&](const message& next) { queue.push(next); }, [] {});
  std::uint64_t sum = 0;
  message next{};
  for (std::uint64_t count = 0; count < messages; ++count, sum += next.id) queue.pop(next);
  return sum;
}

// Its best case: tokens, bulk reads, and a producer that spins when the queue is full, as it has no way to wait.
std::uint64_t through_moodycamel(std::size_t capacity) {
  moodycamel::BlockingConcurrentQueue<message> queue(capacity);
  const moodycamel::ProducerToken in(queue);
  moodycamel::ConsumerToken out(queue);
  const auto send = [&](const message& next) {
    while (!queue.try_enqueue(in, next)) std::this_thread::yield();
  };
  const auto producers = produce(1, send, [] {});
  std::vector<message> batch(4096);
  std::uint64_t sum = 0;
  for (std::uint64_t count = 0; count < messages;) {
    const std::size_t got = queue.wait_dequeue_bulk(out, batch.begin(), batch.size());
    for (std::size_t i = 0; i < got; ++i) sum += batch[i].id;
    count += got;
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr std::uint64_t sum = messages * (messages - 1) / 2;
  contest all;
  for (const std::size_t capacity : {1024, 65536}) {
    for (const std::uint64_t threads : {1, 4}) {
      const std::string job = "/capacity:" + std::to_string(capacity) + "/producers:" + std::to_string(threads);
      all.enter("channel" + job, [=] { return through_channel(capacity, threads); }, sum);
      all.enter("tbb" + job, [=] { return through_tbb(capacity, threads); }, sum);
      all.compare("channel" + job, "tbb" + job);
      if (threads > 1) continue;
      all.enter("moodycamel" + job, [=] { return through_moodycamel(capacity); }, sum);
      all.compare("moodycamel" + job, "tbb" + job);
    }
  }
  return all.run(argc, argv);
}
