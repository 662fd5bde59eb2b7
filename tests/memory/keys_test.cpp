#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include <set>
#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/executors.hpp"
#include "support/kernel_files.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using support::fails_with;
using u64 = std::uint64_t;

constexpr u64 size = support::sanitized ? 120'000 : 600'000;

u64 scramble(u64 x) { return ns::detail::spread_bits(x + 1); }

ns::executor with_budget(const char* memory, std::size_t workers = 5, std::optional<std::string> folder = {}) {
  return ns::executor(
      {.workers = workers, .topology = support::simulated(1).topology(), .memory = memory, .spill_folder = folder});
}

// The job must need the disk under a small budget, and give the same result there as with room to spare.
template <class Job>
auto same_when_spilled(const Job& job) {
  EXPECT_THAT([&] { return job(with_budget("1M", 5, "/no/such/folder")); }, fails_with("/no/such/folder"));
  auto in_memory = job(with_budget("8G", 2));
  EXPECT_TRUE(std::ranges::equal(job(with_budget("1M")), in_memory));
  if (!support::sanitized) EXPECT_TRUE(std::ranges::equal(job(with_budget("3M", 1)), in_memory));
  return in_memory;
}

TEST(spilled_grouping, counts_integers) {
  const auto key = [](u64 x) { return scramble(x) % (size / 3); };
  const auto counts = same_when_spilled([&](const ns::executor& exec) {
    return ns::range(u64{0}, size).on(exec).collect(ns::grouping_by(key, ns::counting()));
  });
  std::vector<std::size_t> plain(size / 3);
  for (u64 x = 0; x < size; ++x) ++plain[key(x)];
  EXPECT_EQ(counts.size(), plain.size() - static_cast<std::size_t>(std::ranges::count(plain, 0)));
  for (const auto& [each, count] : counts) ASSERT_EQ(count, plain[each]);
  EXPECT_EQ(counts.at(key(7)), plain[key(7)]);
}

TEST(spilled_grouping, merges_in_the_same_shape_when_repeats_are_folded_early) {
  // The merge is not associative, so the result tells how states were paired. Large ones soon fill the exchange.
  struct shape {
    u64 digest = 0;
    u64 count = 0;
    std::array<char, 112> ballast{};
  };
  const auto add = [](shape& s, u64 x) { s.digest = scramble(s.digest + x), ++s.count; };
  const auto merge = [](shape& a, const shape& b) { a.digest = scramble(a.digest) ^ b.digest, a.count += b.count; };
  const auto finish = [](const shape& s) { return std::pair(s.digest, s.count); };
  const u64 rounds = support::sanitized ? 12 : 24;
  const auto groups = same_when_spilled([&](const ns::executor& exec) {
    return ns::range(u64{0}, 17'000 * rounds)
        .on(exec)
        .grain(17'000)
        .collect(ns::grouping_by([](u64 x) { return x % 17'000; },
                                 ns::make_collector([] { return shape{}; }, add, merge, finish)));
  });
  ASSERT_EQ(groups.size(), 17'000);
  for (const auto& [key, both] : groups) ASSERT_EQ(both.second, rounds);
}

TEST(spilled_grouping, nests_under_string_keys) {
  const auto name = [](u64 x) { return "a name too long to lie in place " + std::to_string(x % 20'000); };
  const auto totals = same_when_spilled([&](const ns::executor& exec) {
    return ns::range(u64{0}, u64{40'000})
        .on(exec)
        .collect(ns::grouping_by(name, ns::grouping_by([](u64 x) { return x < 20'000; }, ns::summing())));
  });
  ASSERT_EQ(totals.size(), 20'000);
  EXPECT_THAT(totals.at(name(5)), testing::ElementsAre(testing::Pair(true, 5), testing::Pair(false, 20'000 + 5)));
}

TEST(spilled_grouping, folds_growing_states_early_too) {
  const auto digit = [](u64 x) { return static_cast<char>('a' + (x / 17'000 % 26)); };
  const u64 rounds = support::sanitized ? 11 : 26;
  const auto texts = same_when_spilled([&](const ns::executor& exec) {
    return ns::iota(u64{0})
        .on(exec)
        .take_while([&](u64 x) { return x < 17'000 * rounds; })
        .collect(ns::grouping_by([](u64 x) { return x % 17'000; }, ns::mapping(digit, ns::joining())));
  });
  ASSERT_EQ(texts.size(), 17'000);
  for (const auto& [key, text] : texts) ASSERT_EQ(text, std::string("abcdefghijklmnopqrstuvwxyz", rounds));
}

TEST(spilled_grouping, few_large_groups_keep_their_order_and_that_of_their_elements) {
  const auto key = [](u64 x) { return scramble(x % 300); };
  const auto is_sorted_and_size = [](const std::vector<u64>& group) {
    return std::ranges::is_sorted(group) ? group.size() : 0;
  };
  const auto sizes = same_when_spilled([&](const ns::executor& exec) {
    return ns::range(u64{0}, u64{300'000})
        .on(exec)
        .collect(ns::grouping_by(key, ns::collecting_and_then(ns::to<std::vector>(), is_sorted_and_size)));
  });
  ASSERT_EQ(sizes.size(), 300);
  for (u64 x = 0; x < 300; ++x) ASSERT_THAT(sizes.begin()[x], testing::Pair(key(x), 1000));
}

TEST(spilled_distinct, keeps_the_first_elements_themselves) {
  std::vector<u64> values(size);
  for (u64 i = 0; i < size; ++i) values[i] = scramble(i) % (size / 2);
  const auto firsts = same_when_spilled([&](const ns::executor& exec) {
    return ns::from(values).on(exec).distinct().map([](u64& value) { return &value; }).to_vector();
  });
  std::vector<u64*> plain;
  std::vector<bool> seen(size / 2);
  for (u64& value : values) {
    if (!seen[value]) plain.push_back(&value);
    seen[value] = true;
  }
  EXPECT_TRUE(firsts == plain);
}

TEST(spilled_distinct, leaves_blocks_where_they_were_for_an_inexact_reduction) {
  // The operation is not associative, so the result tells where every block ended.
  const auto combine = [](u64 a, u64 b) { return scramble(a) ^ b; };
  const auto pair_up = [](u64 x) { return x / 2; };
  same_when_spilled([&](const ns::executor& exec) {
    auto twice = ns::range(u64{0}, size).on(exec).distinct().skip(3).distinct_by(pair_up);
    // Blocks this large are handed on in several parts.
    const auto text = [](u64 x) { return std::to_string(x) + std::string(1000, '.'); };
    auto texts = ns::range(u64{0}, size / 40).on(exec).grain(2500).map(text).distinct();
    return std::array{*twice.reduce(combine),
                      *texts.map([](const std::string& each) -> u64 { return std::stoul(each); }).reduce(combine)};
  });
}

TEST(spilled_distinct, stays_lazy_on_an_endless_stream_of_large_keys) {
  // Few such keys fill the budget, so that even one partition does not fit.
  const u64 keys = support::sanitized ? 100 : 600;
  const auto text = [&](u64 x) { return std::to_string(x / 2) + std::string(40'000, '.'); };
  const auto numbers = ns::iota(u64{0})
                           .on(with_budget("256K"))
                           .grain(16)
                           .map(text)
                           .distinct()
                           .limit(keys)
                           .map([](const std::string& line) { return std::stoul(line); })
                           .to_vector();
  EXPECT_TRUE(std::ranges::equal(numbers, std::views::iota(u64{0}, keys)));
}

TEST(spilled_distinct, hands_on_its_last_keys_though_an_endless_inner_stream_only_repeats_them) {
  static constexpr u64 keys = 100'000;
  const auto repeating = [](int /*outer*/) {
    return ns::iota(u64{0}).map([](u64 x) { return x < 100 * keys ? std::min(x, keys - 1) : throw ns::error("hang"); });
  };
  EXPECT_EQ(ns::of(0).on(with_budget("1M")).flat_map(repeating).distinct().limit(keys).count(), keys);
}

// Past the 50th element an inner stream is endless. The exception stands for a hang.
auto late_endless_streams(const ns::executor& exec) {
  return ns::range(u64{0}, u64{100}).on(exec).flat_map([](u64 outer) {
    return ns::range(u64{0}, outer < 50 ? 4000 : ~u64{0} / 2).map([outer](u64 x) {
      return x < 20'000'000 ? (outer << 32U) + (x / 2) : throw std::logic_error("hang");
    });
  });
}

TEST(spilled_distinct, reaches_a_limit_in_an_endless_inner_stream_that_starts_later) {
  std::atomic<u64> read = 0;
  const auto firsts = [&](const ns::executor& exec) {
    return late_endless_streams(exec).peek([&](u64 /*x*/) { ++read; }).distinct().limit(150'000);
  };
  const std::vector<u64> spilled = firsts(with_budget("1M")).to_vector();
  EXPECT_LT(read, 10'000'000);
  EXPECT_TRUE(spilled == firsts(with_budget("1G")).to_vector());
  const auto rounded_sum = [&](const ns::executor& exec) {
    return firsts(exec).map([](u64 x) { return 1.0 / double(x + 3); }).reduce(0.0, std::plus());
  };
  EXPECT_EQ(rounded_sum(with_budget("1M")), rounded_sum(with_budget("1G")));
}

TEST(spilled_distinct, hands_on_its_last_keys_though_later_inner_streams_are_empty) {
  const auto inner = [](u64 outer) {
    if (outer > 50'000'000) throw ns::error("hang");
    return ns::range(outer * 100, (outer * 100) + (outer < 1000 ? 100 : 0));
  };
  EXPECT_EQ(ns::iota(u64{0}).on(with_budget("1M")).flat_map(inner).distinct().limit(100'000).count(), 100'000);
}

TEST(spilled_distinct, throws_what_a_key_throws_unless_the_stream_ends_first) {
  const std::vector<u64> numbers = ns::range(u64{0}, u64{size}).to_vector();
  const auto key = [](u64 x) { return x < size - 10 ? x : throw ns::error("bad key"); };
  const auto in_place = [&] { return ns::from(numbers).on(with_budget("1M")).distinct_by(key); };
  const auto in_pages = [&] { return ns::range(u64{0}, u64{size}).on(with_budget("1M")).distinct_by(key); };
  EXPECT_EQ(in_place().limit(size - 10).count(), size - 10);
  EXPECT_EQ(in_pages().limit(size - 10).count(), size - 10);
  EXPECT_THAT([&] { return in_place().count(); }, fails_with("bad key"));
  EXPECT_THAT([&] { return in_pages().count(); }, fails_with("bad key"));
}

TEST(spilled_distinct, drops_what_is_thrown_past_the_cut) {
  const auto values = [](u64 wanted) {
    const auto checked = [](u64 x) { return x < size ? x : throw ns::error("too far"); };
    return ns::iota(u64{0}).on(with_budget("1M")).map(checked).distinct().limit(wanted).count();
  };
  EXPECT_EQ(values(size), size);
  EXPECT_THAT([&] { return values(size + 1); }, fails_with("too far"));
}

struct unspillable {
  std::string text;
  std::shared_ptr<int> shared{};
  bool operator==(const unspillable&) const = default;
};

}  // namespace

template <>
struct std::hash<unspillable> {
  std::size_t operator()(const unspillable& key) const { return std::hash<std::string>()(key.text); }
};

namespace {

TEST(spilled_keys, a_type_that_cannot_spill_is_named) {
  const auto keys = [] {
    return ns::range(0, 80'000).on(with_budget("1M")).map([](int x) { return unspillable{std::to_string(x)}; });
  };
  EXPECT_THAT([&] { return keys().distinct().count(); }, fails_with("unspillable"));
}

TEST(spilled_keys, groups_that_cannot_spill_count_as_the_result) {
  const auto pointers = ns::range(0, 200'000)
                            .on(with_budget("1M"))
                            .map([](int x) { return std::make_shared<int>(x); })
                            .collect(ns::grouping_by([](const auto& each) { return *each % 10; }, ns::to<std::set>()));
  EXPECT_EQ(pointers.at(9).size(), 20'000);
  const auto keys = ns::range(0, 80'000)
                        .on(with_budget("1M"))
                        .map([](int x) { return unspillable{std::to_string(x)}; })
                        .collect(ns::grouping_by(std::identity(), ns::counting()));
  EXPECT_EQ(keys.size(), 80'000);
}

TEST(spilled_keys, keep_to_the_budget) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  support::in_child_process([] {
    const auto peak_mib = [] { return support::status_bytes("VmHWM:") >> 20U; };
    const ns::executor exec({.workers = 2, .memory = "32M"});
    const std::size_t before = peak_mib();
    EXPECT_EQ(ns::range(0, 8'000'000).on(exec).distinct().count(), 8'000'000);
    EXPECT_LT(peak_mib() - before, 48);
    const auto long_key = [](int x) { return std::string(4000, static_cast<char>('a' + (x % 10))); };
    EXPECT_EQ(ns::range(0, 100'000).on(exec).collect(ns::grouping_by(long_key, ns::counting())).size(), 10);
    const auto sizes = ns::range(u64{0}, u64{20'000'000})
                           .on(exec)
                           .collect(ns::grouping_by([](u64 x) { return x % 1000; },
                                                    ns::collecting_and_then(ns::to<std::vector>(), std::ranges::size)));
    EXPECT_EQ(sizes.at(999), 20'000);
    EXPECT_LT(peak_mib() - before, 56);
  });
}

}  // namespace
