#include <set>
#include <thread>

#include "stages/law.hpp"
#include "support/executors.hpp"

namespace law {
namespace {

std::atomic<long> ticks_until_failure = -1;
std::mutex mutex;
std::set<std::pair<std::string, int>> calls;

using maker = std::function<std::unique_ptr<subject>()>;

// Bit i of `cuts` ends a block after position i. The sink stops after `wanted` elements.
std::string output_when_cut(const maker& make, unsigned cuts, std::size_t wanted = SIZE_MAX) {
  calls.clear();
  const ns::detail::run_settings settings{.sequential = true};
  const ns::detail::run owner(settings);
  const std::unique_ptr<subject> pipeline = make();
  const std::size_t size = pipeline->open(owner).size;
  const ns::detail::cutoff never;
  ns::detail::pace pace(1000);
  ns::detail::block at{.ordered = true, .cutoffs = {.own = &never}, .pace = &pace};
  std::string output;
  const auto sink = [&](const std::string& text) {
    EXPECT_GT(wanted, 0) << "pushed after the sink stopped";
    output += text + ' ';
    return --wanted > 0;
  };
  for (; !at.last; at.run_index = ++at.index, at.lo = at.hi) {
    while (at.hi < size) {
      ++at.hi;
      if (at.hi >= 32 || ((cuts >> (at.hi - 1)) & 1U) != 0) break;
    }
    at.last = at.hi == size;
    if (!pipeline->push(at, sink)) break;
  }
  return output;
}

std::string output_on(const maker& make, const ns::executor& exec, std::size_t grain) {
  calls.clear();
  const ns::detail::run_settings settings{.executor = exec, .grain = grain};
  const ns::detail::run owner(settings);
  const std::unique_ptr<subject> pipeline = make();
  std::map<std::size_t, std::string> by_block;
  owner.execute(
      owner.plan(pipeline->open(owner), ns::detail::block_order::in_order),
      [](std::size_t) { return ns::detail::home{}; },
      [&](const ns::detail::block& at) {
        return pipeline->push(at, [&](const std::string& text) {
          const std::scoped_lock lock(mutex);
          by_block[at.index] += text + ' ';
          return true;
        });
      });
  std::string output;
  for (const auto& [index, text] : by_block) output += text;
  return output;
}

}  // namespace

std::atomic<int> live_items = 0;

void tick() {
  if (ticks_until_failure-- == 0) throw planted_failure();
}

int once(const char* callback, const item& seen) {
  tick();
  std::this_thread::yield();  // Lets other workers in.
  const std::scoped_lock lock(mutex);
  EXPECT_TRUE(calls.emplace(callback, seen.number()).second) << callback << " ran twice for " << seen.number();
  return seen.number();
}

void check(const maker& make, const std::string& expected) {
  const int live_before = live_items;
  for (unsigned cuts = 0; cuts < 64; ++cuts) ASSERT_EQ(output_when_cut(make, cuts), expected) << "cuts " << cuts;
  for (std::size_t wanted = 1, end = expected.find(' '); end != std::string::npos; end = expected.find(' ', end + 1)) {
    ASSERT_EQ(output_when_cut(make, 0b010010, wanted++), expected.substr(0, end + 1));
  }
  const ns::executor exec = support::simulated(4);
  for (const std::size_t grain : {1, 2, 4}) {
    // A failure planted at each call in turn, until it lies beyond the last. One past a cut is dropped.
    for (long planted = 0; planted < 1000; ++planted) {
      ticks_until_failure = planted;
      try {
        EXPECT_EQ(output_on(make, exec, grain), expected) << "failure at call " << planted;
      } catch (const planted_failure&) {
        EXPECT_LT(ticks_until_failure, 0);
      }
      const bool fired = ticks_until_failure.exchange(-1) < 0;
      ASSERT_EQ(live_items, live_before) << "leak after a failure at call " << planted;
      if (!fired) break;
    }
  }
}

}  // namespace law
