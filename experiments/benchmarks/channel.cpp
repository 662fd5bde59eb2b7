// 40-byte messages from producer threads to a consumer that sums them, through ns::channel and through other queues.
#include <blockingconcurrentqueue.h>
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
  producers.reserve(threads);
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

/// Sums every message that `read(batch)` puts at the front of the batch.
std::uint64_t sum_in_batches(auto read) {
  std::vector<message> batch(4096);
  std::uint64_t sum = 0;
  for (std::uint64_t count = 0; count < messages;) {
    const std::size_t got = read(batch);
    for (std::size_t i = 0; i < got; ++i) sum += batch[i].id;
    count += got;
    if (got < 64) std::this_thread::yield();  // Staying off the producer's heels makes it several times as fast.
  }
  return sum;
}

// With a channel's duties: any thread may push, the capacity holds, and both sides sleep when they must wait.
std::uint64_t through_moodycamel(std::size_t capacity, std::uint64_t threads) {
  moodycamel::BlockingConcurrentQueue<message> queue(capacity);
  moodycamel::LightweightSemaphore room(static_cast<std::ptrdiff_t>(capacity));
  moodycamel::ConsumerToken out(queue);
  const auto producers = produce(threads, [&](const message& next) { room.wait(), queue.enqueue(next); }, [] {});
  return sum_in_batches([&](std::vector<message>& batch) {
    const std::size_t got = queue.wait_dequeue_bulk(out, batch.begin(), batch.size());
    room.signal(static_cast<std::ptrdiff_t>(got));
    return got;
  });
}

// Without them: one producer with a token, and both sides spin.
std::uint64_t through_spinning_moodycamel(std::size_t capacity) {
  moodycamel::ConcurrentQueue<message> queue(capacity);
  const moodycamel::ProducerToken in(queue);
  moodycamel::ConsumerToken out(queue);
  const auto send = [&](const message& next) {
    while (!queue.try_enqueue(in, next)) std::this_thread::yield();
  };
  const auto producers = produce(1, send, [] {});
  return sum_in_batches(
      [&](std::vector<message>& batch) { return queue.try_dequeue_bulk(out, batch.begin(), batch.size()); });
}

}  // namespace

int main(int argc, char** argv) {
  constexpr std::uint64_t sum = messages * (messages - 1) / 2;
  contest all;
  for (const std::size_t capacity : {1024, 65536}) {
    for (const std::uint64_t threads : {1, 4}) {
      const std::string job = "/capacity:" + std::to_string(capacity) + "/producers:" + std::to_string(threads);
      const auto race = [&](const std::string& name, auto through) {
        all.enter(name + job, through, sum);
        all.compare(name + job, "tbb" + job);
      };
      all.enter("tbb" + job, [=] { return through_tbb(capacity, threads); }, sum);
      race("channel", [=] { return through_channel(capacity, threads); });
      race("moodycamel", [=] { return through_moodycamel(capacity, threads); });
      if (threads == 1) race("spinning_moodycamel", [=] { return through_spinning_moodycamel(capacity); });
    }
  }
  return all.run(argc, argv);
}
