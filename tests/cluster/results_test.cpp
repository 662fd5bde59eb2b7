// Every rank gets what one process would.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>

#include "cluster/world.hpp"

namespace {

using number = std::int64_t;

// With 0 to 3 there are more ranks than blocks.
constexpr std::array sizes{0, 1, 3, 37, 20'001};

auto numbers(number size) { return ns::range(number{0}, size); }

constexpr auto scramble = [](number x) { return x * 7919 % 1009; };
constexpr auto is_odd = [](number x) { return x % 2 != 0; };
constexpr auto as_word = [](number x) { return "word " + std::to_string(x * 7919 % 1009); };

template <class Job>
void expect_same_for_all_sizes(const Job& job) {
  for (const number size : sizes) {
    SCOPED_TRACE(size);
    expect_same(numbers(size), job);
  }
}

std::string contents(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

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
  // Few groups go up the tree of ranks, and many are exchanged.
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

TEST(Distinct, KeepsTheFirstInTheSameBlocks) {
  expect_same_for_all_sizes([](auto s) { return s.distinct_by(as_word).collect(fingerprint()); });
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

TEST(Files, AreWrittenAsByOneProcessAndReadInShares) {
  const std::string alone = shared_path("alone-" + std::to_string(world().rank()));
  for (const number size : {0, 3, 300'000}) {
    for (const bool compress : {false, true}) {
      numbers(size).write_stored(alone, {.compress = compress});
      numbers(size).across(world()).on(uneven()).write_stored(shared_path("all.nsc"), {.compress = compress});
      EXPECT_TRUE(contents(shared_path("all.nsc")) == contents(alone));
      expect_same(ns::from(ns::stored<number>::open(shared_path("all.nsc"))),
                  [](auto s) { return s.collect(fingerprint()); });
    }
  }
  numbers(99).across(world()).write_npy(shared_path("all.npy"));
  numbers(99).across(world()).write_raw(shared_path("all.raw"));
  numbers(99).write_npy(alone);
  EXPECT_EQ(contents(shared_path("all.npy")), contents(alone));
  EXPECT_THAT(contents(alone), testing::EndsWith(contents(shared_path("all.raw"))));
  EXPECT_EQ(contents(shared_path("all.raw")).size(), 99 * sizeof(number));
}

TEST(Files, OfTextAreSharedEvenWhenCompressed) {
  for (const std::string& path : {shared_path("words.txt"), shared_path("words.zst")}) {
    numbers(100'000).across(world()).on(uneven()).write_lines(path);
    std::atomic<std::uint64_t> own = 0;
    const auto parse = [&](std::string_view line) { return ++own, number{std::stoll(std::string(line))}; };
    EXPECT_EQ(ns::lines(path).across(world()).map(parse).to_vector(), numbers(100'000).to_vector());
    EXPECT_EQ(summed(own), 100'000);
    EXPECT_GT(own, 0);
    expect_same(ns::lines(path), [&](auto s) { return s.map(parse).collect(fingerprint()); });
  }
}

TEST(Files, MayBeDamagedPastTheFirstMatch) {
  const std::string path = shared_path("cut.gz");
  ns::range(0, 100'000).across(world()).map([](int x) { return std::to_string(x); }).write_lines(path);
  if (world().rank() == 0) std::filesystem::resize_file(path, std::filesystem::file_size(path) * 9 / 10);
  meet();
  const auto has = [&](std::string_view wanted) {
    return ns::lines(path).across(world()).on(uneven()).any_match(
        [=](std::string_view line) { return line == wanted; });
  };
  for (const char* wanted : {"0", "20000", "40000", "60000", "70000"}) EXPECT_TRUE(has(wanted));
  EXPECT_THROW(has("99999"), ns::file_error);
}

}  // namespace
