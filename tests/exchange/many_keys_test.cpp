// What `distinct` and grouping do once their keys have outgrown one table.
#include <atomic>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "memory/budgets.hpp"

namespace {

using u64 = std::uint64_t;

// The first of each key, as a plain loop finds it.
std::vector<u64> firsts_of(const std::vector<u64>& keys, std::size_t bound) {
  std::vector<u64> firsts;
  std::vector<bool> seen(bound);
  for (const u64 key : keys) {
    if (!seen[key]) firsts.push_back(key);
    seen[key] = true;
  }
  return firsts;
}

TEST(many_keys, distinct_agrees_with_a_loop_as_it_goes_over_to_rounds) {
  constexpr std::size_t size = 900'000;
  // New keys come early, late, or all along.
  const std::array<u64 (*)(std::size_t), 3> shapes{[](std::size_t i) { return scrambled(i) % 60'000; },
                                                   [](std::size_t i) { return i < size / 2 ? i % 10 : u64{i}; },
                                                   [](std::size_t i) { return scrambled(i) % (i + 1); }};
  for (const auto shape : shapes) {
    const std::vector<u64> keys = made(size, shape);
    const std::vector<u64> expected = firsts_of(keys, size);
    EXPECT_TRUE(ns::from(keys).on(support::simulated(5)).distinct().to_vector() == expected);
    const auto endless = ns::iota(std::size_t{0}).map(shape).distinct().limit(expected.size()).to_vector();
    EXPECT_TRUE(endless == expected);
  }
}

TEST(many_keys, the_integer_whose_hash_marks_an_empty_slot_is_a_key_like_any_other) {
  const u64 in_workers_table = 0 - ns::detail::second_multiplier;
  const u64 in_others = ns::detail::integer_with_hash(0);
  for (const std::pair<u64, u64> each : {std::pair(10, in_workers_table), {10, in_others}, {400'000, in_others}}) {
    const u64 keys = each.first;
    const u64 special = each.second;
    const auto values = [&] {
      return ns::range(u64{0}, 2 * keys).map([=](u64 x) { return x % keys == keys - 3 ? special : x % keys; });
    };
    EXPECT_EQ(values().distinct().skip(keys - 3).to_vector(), (std::vector<u64>{special, keys - 2, keys - 1}));
    const auto counts = values().collect(ns::grouping_by(std::identity(), ns::counting()));
    EXPECT_EQ(counts.size(), keys);
    EXPECT_EQ(counts.at(special), 2);
  }
}

TEST(many_keys, distinct_reads_little_past_a_short_circuit_while_they_fit) {
  std::atomic<u64> read = 0;
  const auto counted = [&](u64 /*x*/) { ++read; };
  EXPECT_TRUE(ns::iota(u64{0}).on(support::simulated(2)).peek(counted).distinct().any_match([](u64 x) {
    return x == 1'000'000;
  }));
  EXPECT_LT(read, 1'100'000);
}

TEST(many_keys, that_come_in_a_cycle_stay_in_a_workers_table) {
  std::atomic<u64> starts = 0;
  const auto count = ns::make_collector([&] { return ++starts, u64{0}; }, [](u64& total, u64 /*x*/) { ++total; },
                                        [](u64& total, u64 more) { total += more; });
  const auto counts =
      ns::range(u64{0}, u64{500'000}).grain(250'000).collect(ns::grouping_by([](u64 x) { return x % 5000; }, count));
  EXPECT_EQ(counts.at(4999), 100);
  EXPECT_LT(starts, 20'000);
}

TEST(many_keys, that_come_in_hash_order_give_the_same_groups) {
  const auto counted = [](auto keys) { return keys.collect(ns::grouping_by(std::identity(), ns::counting())); };
  const auto counts = counted(ns::range(0, 300'000));
  EXPECT_TRUE(std::ranges::equal(counted(ns::from(counts).map([](const auto& each) { return each.first; })), counts));
}

TEST(many_keys, or_few_fill_containers_in_order_from_short_and_long_blocks) {
  constexpr u64 size = 300'000;  // The last block is always short.
  for (const u64 keys : {3, 4096, 9000}) {
    const auto key = [=](u64 x) { return scrambled(x) % std::min(keys, 1 + (x / 8)); };
    std::vector<std::pair<u64, std::vector<u64>>> expected;
    std::vector<std::size_t> positions(keys, size);
    for (u64 x = 0; x < size; ++x) {
      if (positions[key(x)] == size) {
        positions[key(x)] = expected.size();
        expected.push_back({key(x), {}});
      }
      expected[positions[key(x)]].second.push_back(x);
    }
    for (const u64 grain : {1000, 70'000}) {
      const auto groups = ns::range(u64{0}, size).on(support::simulated(5)).grain(grain).collect(ns::grouping_by(key));
      EXPECT_TRUE(
          std::ranges::all_of(expected, [&](const auto& each) { return groups.at(each.first) == each.second; }));
      EXPECT_TRUE(keys > 4096 || std::ranges::equal(groups, expected));
    }
  }
}

TEST(many_keys, the_stages_after_a_spilled_distinct_run_side_by_side) {
  constexpr u64 size = 400'000;
  const auto late_overlaps = [](const ns::executor& exec) {
    // A late element waits for a second thread to get one too.
    std::mutex mutex;
    std::set<std::thread::id> threads;
    std::atomic<bool> is_over = false;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(120);
    ns::range(u64{0}, size).on(exec).distinct().for_each([&](u64 x) {
      while (x > size / 2 && !is_over) {
        const std::scoped_lock lock(mutex);
        threads.insert(std::this_thread::get_id());
        is_over = threads.size() > 1 || std::chrono::steady_clock::now() > deadline;
      }
    });
    return threads.size() > 1;
  };
  EXPECT_THAT([&] { return late_overlaps(without_a_folder("1M")); }, support::fails_with("/no/such/folder"));
  EXPECT_TRUE(late_overlaps(budgeted("1M", 4)));
}

TEST(many_keys, floating_point_groups_have_the_same_bits_for_any_workers_and_budget) {
  // Hot keys stay in a worker's table, and the others pass it by.
  const auto key = [](u64 x) { return scrambled(x) % (x % 2 == 0 ? 50 : 90'000); };
  const auto value = [](u64 x) { return std::ldexp(static_cast<double>(scrambled(x) % 1000) / 7, x % 61); };
  const auto sums = [&](const ns::executor& exec) {
    return ns::range(u64{0}, u64{500'000})
        .on(exec)
        .grain(60'000)
        .collect(ns::grouping_by(key, ns::reducing(0.0, value, std::plus())));
  };
  const auto expected = sums(budgeted("1G", 1));
  EXPECT_TRUE(std::ranges::equal(sums(budgeted("1G", 16)), expected));
  EXPECT_TRUE(std::ranges::equal(sums(budgeted("1M", 3)), expected));
}

}  // namespace
