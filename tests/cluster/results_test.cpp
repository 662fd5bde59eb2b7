// Every rank gets what one process would.

#include <algorithm>
#include <numeric>
#include <set>

#include "cluster/world.hpp"

namespace {

using number = std::int64_t;

// With 0 to 3 there are more ranks than blocks.
constexpr std::array sizes{0, 1, 3, 37, 20'001};

auto numbers(number size) { return ns::range(number{0}, size); }

constexpr auto scramble = [](number x) { return x * 7919 % 1009; };
constexpr auto is_odd = [](number x) { return x % 2 != 0; };
constexpr auto as_word = [](number x) { return "word " + std::to_string(x * 7919 % 1009); };

struct only_moves {
  explicit only_moves(number x = 0) : value(x) {}
  only_moves(only_moves&& other) noexcept : value(std::exchange(other.value, -1)) {}
  void serialize(auto& archive) { archive(value); }

  number value;
};

template <class Job>
void expect_same_for_all_sizes(const Job& job) {
  for (const number size : sizes) {
    SCOPED_TRACE(size);
    expect_same(numbers(size), job);
  }
}

TEST(Shares, EachElementGoesToOneRankAndEveryRankGetsSome) {
  std::atomic<std::uint64_t> own = 0;
  numbers(100'000).across(world()).for_each([&](number /*x*/) { ++own; });
  EXPECT_EQ(summed(own), 100'000);
  EXPECT_GT(own, 50'000 / world().size());
}

TEST(Folds, MergeAsOneProcessDoes) {
  expect_same_for_all_sizes([](auto s) { return s.collect(fingerprint()); });
  for (const std::size_t grain : {1, 2, 3, 5, 7, 11, 100}) {
    expect_same(numbers(77), [&](auto s) { return s.grain(grain).collect(fingerprint()); });
  }
}

TEST(Folds, GiveTheSameBits) {
  expect_same_for_all_sizes([](auto s) { return s.map(wild).reduce(0.0, std::plus()); });
  expect_same_for_all_sizes([](auto s) {
    const auto [total, all] = s.collect(ns::teeing(ns::summing(wild), ns::summarizing()));
    return std::tuple(total, all.count(), all.sum(), all.max(), all.average());
  });
  EXPECT_EQ(numbers(1001).across(world()).sum(), 500'500);
}

TEST(Folds, CarryStringsAndContainers) {
  expect_same_for_all_sizes([](auto s) {
    return s.map(as_word).collect(
        ns::teeing(ns::teeing(ns::joining(","), ns::max_by()), ns::teeing(ns::to<std::set>(), ns::to<std::vector>())));
  });
}

TEST(Grouping, GivesTheSameGroupsInTheSameOrder) {
  const auto listed = [](const auto& groups) { return std::vector(groups.begin(), groups.end()); };
  // Few groups are put in order of first occurrence, and many are not.
  for (const number keys : {7, 40'009}) {
    const auto key = [=](number x) { return x * 7919 % keys; };
    for (const number size : {0, 3, 400'000}) {
      expect_same(numbers(size), [&](auto s) { return listed(s.collect(ns::grouping_by(key, fingerprint()))); });
    }
    expect_same(numbers(200'000),
                [&](auto s) { return listed(s.filter(is_odd).skip(1).collect(ns::grouping_by(key, fingerprint()))); });
    expect_same(numbers(60'000), [&](auto s) {
      return listed(s.collect(ns::partitioning_by(is_odd, ns::grouping_by(key, fingerprint()))).at(true));
    });
  }
}

TEST(Gathering, KeepsEncounterOrder) {
  expect_same_for_all_sizes([](auto s) { return s.filter(is_odd).to_vector(); });
  EXPECT_TRUE(std::ranges::equal(numbers(5000).across(world()).filter(is_odd).to_array(),
                                 numbers(5000).filter(is_odd).to_vector()));
}

TEST(ShortCircuits, FindTheFirstEvenWithoutAnEnd) {
  for (const number wanted : {0, 5, 300, 123'456}) {
    const auto reached = [=](number x) { return x >= wanted; };
    EXPECT_EQ(ns::iota(number{0}).across(world()).filter(reached).find_first(), wanted);
    EXPECT_EQ(numbers(1000).across(world()).any_match(reached), wanted < 1000);
  }
  EXPECT_TRUE(numbers(0).across(world()).all_match(is_odd));
}

TEST(Gates, PassTheSameElementsInTheSameBlocks) {
  for (const std::size_t limit : {0, 1, 700, 1'000'000}) {
    expect_same_for_all_sizes([&](auto s) {
      return s.filter(is_odd)
          .drop_while([](number x) { return x % 100 < 21; })
          .skip(3)
          .step_by(2)
          .take_while([](number x) { return x != 15'003; })
          .limit(limit)
          .enumerate()
          .map([](auto pair) { return static_cast<number>(pair.first) * pair.second; })
          .collect(fingerprint());
    });
  }
}

TEST(Gates, EndAnEndlessSourceAndDropWhatIsThrownPastTheEnd) {
  const auto odd_below_100 = [](number x) { return x < 100 ? x % 2 != 0 : throw std::out_of_range("too far"); };
  const auto first = [&](std::size_t count) {
    return ns::iota(number{0}).across(world()).filter(odd_below_100).limit(count).sum();
  };
  EXPECT_EQ(first(50), 2500);
  EXPECT_THROW(first(51), std::out_of_range);
}

TEST(Gates, ThrowWhatAPlainLoopWould) {
  const auto dropping_to = [](number last) {
    const auto drops = [=](number x) { return x == 701 ? throw std::out_of_range("asked") : x < last; };
    return numbers(2000).across(world()).on(uneven()).drop_while(drops).count();
  };
  EXPECT_EQ(dropping_to(700), 1300);
  EXPECT_THROW(dropping_to(702), std::out_of_range);
}

TEST(Windows, SpanRanksAndRounds) {
  const auto digest = [](const std::vector<number>& window) {
    return std::accumulate(window.begin(), window.end(), std::uint64_t{0},
                           [](auto all, number x) { return (all * 3) + std::uint64_t(x); });
  };
  for (const std::size_t size : {1, 2, 7, 300, 9990, 30'000}) {
    expect_same_for_all_sizes([&](auto s) { return s.window_fixed(size).map(digest).collect(fingerprint()); });
    expect_same_for_all_sizes(
        [&](auto s) { return s.filter(is_odd).window_sliding(size).map(digest).collect(fingerprint()); });
  }
}

TEST(Windows, EndWithTheStreamAndTakeElementsThatOwnMemory) {
  const auto before_end = [](number x) { return x < 1234; };
  expect_same(ns::iota(number{0}),
              [&](auto s) { return s.take_while(before_end).map(as_word).window_sliding(40).to_vector(); });
  expect_same(ns::iota(number{0}), [&](auto s) {
    const auto boxed = [](number x) { return only_moves(x); };
    const auto ends = [](const auto& window) {
      return std::tuple(window.front().value, window.back().value, window.size());
    };
    return s.map(boxed)
        .filter([](const auto& x) { return x.value % 3 != 0; })
        .limit(1000)
        .window_fixed(77)
        .map(ends)
        .to_vector();
  });
}

TEST(Gates, SpillARoundThatOutgrowsTheBudget) {
  const ns::executor small({.workers = 1, .memory = 4 << 20});
  // Each of the first blocks yields twice the budget.
  const auto expand = [](number x) { return ns::range(x, x + 100'000).map(as_word); };
  const auto job = [&](auto s) {
    return s.flat_map(expand).window_fixed(1001).map([](const auto& words) { return words.back(); }).to_vector();
  };
  EXPECT_EQ(job(numbers(3).across(world()).on(small)), job(numbers(3)));
}

TEST(Scan, AddsIntegersAndFindsTheSameOverflow) {
  expect_same_for_all_sizes([](auto s) { return s.map(scramble).scan(number{5}, std::plus()).collect(fingerprint()); });
  const auto sums = [] { return ns::range(0, 100'000).across(world()).on(uneven()).scan(0, std::plus()); };
  EXPECT_EQ(sums().filter([](int x) { return x > 2'147'400'000; }).find_first(), 2'147'450'880);
  EXPECT_THROW(static_cast<void>(sums().count()), ns::error);
}

TEST(Distinct, KeepsTheFirstInTheSameBlocks) {
  expect_same_for_all_sizes([](auto s) { return s.distinct_by(as_word).collect(fingerprint()); });
}

TEST(Distinct, BeforeAcrossIsEachRanksOwn) {
  EXPECT_EQ(ns::concat(numbers(1'000'000).distinct().reversed(), numbers(1)).across(world()).count(), 1'000'001);
}

TEST(Keys, SpillAsInOneProcess) {
  const ns::executor tight({.workers = 2, .memory = "1M"});
  const ns::executor without_a_folder({.workers = 2, .memory = "1M", .spill_folder = "/no/such/folder"});
  const auto check = [&](const auto& job) {
    EXPECT_TRUE(job(numbers(600'000).across(world()).on(tight)) == job(numbers(600'000).sequential()));
    EXPECT_THROW(job(numbers(600'000).across(world()).on(without_a_folder)), std::runtime_error);
  };
  const auto key = [](number x) { return x * 7919 % 400'009; };
  check([&](auto s) { return s.distinct_by(key).collect(fingerprint()); });
  check([&](auto s) {
    const auto groups = s.collect(ns::grouping_by(key, fingerprint()));
    return std::vector(groups.begin(), groups.end());
  });
}

TEST(Sorted, IsStableAndCutIntoTheSameBlocks) {
  for (const number keys : {1, 1009}) {
    const auto key = [=](number x) { return scramble(x) % keys; };
    expect_same_for_all_sizes([&](auto s) { return s.sorted_by(key, ns::descending).collect(fingerprint()); });
  }
}

TEST(Sorted, FeedsStagesThatMovePositions) {
  for (const std::size_t limit : {0, 10, 17'000}) {
    expect_same_for_all_sizes([&](auto s) {
      return s.sorted_by(scramble)
          .limit(limit)
          .skip(2)
          .reversed()
          .step_by(3)
          .flat_map_parallel([](number x) { return numbers(x % 4).map([x](number y) { return x + y; }); })
          .collect(fingerprint());
    });
  }
}

TEST(Sorted, TakesStringsFromAnOrderedRun) {
  for (const std::size_t limit : {5, 17'000}) {
    expect_same_for_all_sizes([&](auto s) { return s.map(as_word).distinct().sorted().limit(limit).to_vector(); });
  }
}

TEST(Sorted, SpillsAndBorrowsFromDisk) {
  const ns::executor tight({.workers = 2, .memory = "1M"});
  const auto numbered_word = [](number x) { return std::pair(as_word(x), x); };
  const auto check = [&](const auto& job) {
    EXPECT_TRUE(job(numbers(60'000).across(world()).on(tight)) == job(numbers(60'000).sequential()));
  };
  // In an ordered run, the blocks of the ranks interleave. Backwards, every rank borrows.
  check([&](auto s) {
    return s.take_while([](number x) { return x < 59'000; })
        .map(numbered_word)
        .sorted_by([](const auto& each) { return each.first.size(); })
        .reversed()
        .to_vector();
  });
  check([](auto s) { return s.map(as_word).sorted().skip(20'000).to_vector(); });

  const ns::executor without_a_folder({.memory = "64K", .spill_folder = "/no/such/folder"});
  EXPECT_THROW(static_cast<void>(numbers(600'000).across(world()).on(without_a_folder).sorted().count()),
               std::runtime_error);
}

TEST(Reversed, WorksWithoutPositions) {
  expect_same_for_all_sizes([](auto s) { return s.filter(is_odd).reversed().collect(fingerprint()); });
}

}  // namespace
