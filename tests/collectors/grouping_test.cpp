#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <ranges>
#include <set>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {
struct clumsy {
  int number;
  bool operator==(const clumsy&) const = default;
};
}  // namespace

template <>
struct std::hash<clumsy> {
  std::size_t operator()(const clumsy& key) const { return key.number % 2; }
};

namespace {

namespace ns = numastream;
using support::fails_with;
using testing::ElementsAre;
using testing::Pair;

struct sale {
  std::string shop;
  int month;
  std::vector<int> prices;
};

const std::vector<sale> sales{{"north", 1, {5, 7}}, {"south", 1, {}}, {"north", 2, {1}}, {"north", 1, {2}}};

TEST(grouping_by, nests_and_is_a_source) {
  const auto totals = ns::from(sales).collect(
      ns::grouping_by(&sale::shop, ns::grouping_by(&sale::month, ns::flat_mapping(&sale::prices, ns::summing()))));
  EXPECT_THAT(totals,
              ElementsAre(Pair("north", ElementsAre(Pair(1, 14), Pair(2, 1))), Pair("south", ElementsAre(Pair(1, 0)))));
  EXPECT_EQ(totals.at("north").find(2)->second, 1);
  EXPECT_FALSE(totals.contains("east"));
  EXPECT_THAT([&] { return totals.at("east"); }, fails_with("\"east\""));
  EXPECT_EQ(ns::from(totals).map([](const auto& shop) { return shop.second.size(); }).sum(), 3);
}

TEST(grouping_by, takes_tuples_c_strings_and_poor_hashes) {
  const auto by_both = ns::from(sales).collect(
      ns::grouping_by([](const sale& s) { return std::tie(s.shop, s.month, s.prices); }, ns::counting()));
  EXPECT_EQ(by_both.at({"north", 2, {1}}), 1);
  const auto by_parity = ns::range(0, 5).collect(ns::grouping_by([](int x) { return x % 2 == 0 ? "even" : "odd"; }));
  EXPECT_THAT(by_parity.at("odd"), ElementsAre(1, 3));
  const int count = support::sanitized ? 2000 : 20'000;
  EXPECT_EQ(ns::range(0, count).distinct_by([](int x) { return clumsy{x}; }).count(), count);
}

TEST(keys, a_full_char_array_ends_with_its_field) {
  struct trade {
    char symbol[4];
    int quantity;
  };
  const std::vector<trade> trades{{{'A', 'A', 'P', 'L'}, 2}, {{'A', 'A', 'P', 'L'}, 1}, {"IBM", 3}};
  EXPECT_THAT(ns::from(trades).collect(ns::grouping_by(&trade::symbol, ns::counting())),
              ElementsAre(Pair("AAPL", 2), Pair("IBM", 1)));
  EXPECT_EQ(ns::from(trades).distinct_by(&trade::symbol).count(), 2);
  EXPECT_EQ(ns::from(trades).min_by(&trade::symbol)->quantity, 2);
  EXPECT_THAT(ns::from(trades).sorted_by(&trade::symbol).map(&trade::quantity).to_vector(), ElementsAre(2, 1, 3));
}

TEST(grouping_by, many_keys_come_in_the_same_order_with_their_elements_in_order) {
  const int size = support::sanitized ? 30'000 : 400'000;
  const auto key = [](int x) { return x % 7 == 0 ? 0 : x % 70'001; };
  const auto expected = ns::range(0, size).sequential().collect(ns::grouping_by(key));
  std::map<int, std::vector<int>> plain;
  for (int x = 0; x < size; ++x) plain[key(x)].push_back(x);
  ASSERT_EQ(expected.size(), plain.size());
  for (const auto& [each, group] : plain) ASSERT_EQ(expected.at(each), group);
  for (const ns::executor& exec : support::executors()) {
    EXPECT_TRUE(std::ranges::equal(ns::range(0, size).on(exec).collect(ns::grouping_by(key)), expected));
  }
}

TEST(grouping_by, agrees_with_a_loop_for_any_number_of_keys_and_any_blocks) {
  // The keys fit a worker's table, fill it, or pass it by. Up to 4,096 must come in order.
  const std::uint64_t size = support::sanitized ? 30'000 : 300'000;
  for (const std::uint64_t keys : {1, 2, 700, 4096, 4097, 20'000, 200'000}) {
    const auto key = [&](std::uint64_t x) { return static_cast<std::int64_t>(ns::detail::spread_bits(x) % keys) - 1; };
    std::vector<std::uint64_t> totals(keys);
    std::vector<std::int64_t> arrivals;
    for (std::uint64_t x = 1; x <= size; ++x) {
      if (std::exchange(totals[key(x) + 1], totals[key(x) + 1] + x) == 0) arrivals.push_back(key(x));
    }
    const auto check = [&](auto numbers) {
      const auto groups = numbers.collect(ns::grouping_by(key, ns::summing()));
      ASSERT_EQ(groups.size(), arrivals.size());
      for (const std::int64_t each : arrivals) ASSERT_EQ(groups.at(each), totals[each + 1]);
      if (keys <= 4096) EXPECT_TRUE(std::ranges::equal(groups | std::views::keys, arrivals));
    };
    check(ns::range_closed(std::uint64_t{1}, size).on(support::simulated(5)));
    check(ns::range_closed(std::uint64_t{1}, size).grain(size));
    check(ns::iota(std::uint64_t{1}).take_while([&](std::uint64_t x) { return x <= size; }));
  }
}

TEST(grouped_map, may_be_looked_up_from_many_threads_and_copied) {
  const auto squares = ns::range(0, 20'000).collect(ns::to_map(std::identity(), [](int x) { return x * x; }));
  const auto agrees = [](const auto& map) {
    return ns::range(0, 20'000).on(support::simulated(7)).filter([&](int x) { return map.at(x) == x * x; }).count();
  };
  EXPECT_EQ(agrees(squares), 20'000);
  auto copy = squares;
  EXPECT_EQ(agrees(copy), 20'000);
  copy = ns::range(0, 30).collect(ns::to_map(std::negate(), std::negate()));
  EXPECT_TRUE(copy.contains(-29) && !copy.contains(29));
}

TEST(grouping_by, tells_many_keys_with_one_hash_apart) {
  const auto counts = ns::range(0, 42'000).collect(
      ns::grouping_by([](int x) { return std::pair(x % 21'000 / 3, clumsy{x % 3}); }, ns::counting()));
  EXPECT_EQ(counts.size(), 21'000);
  EXPECT_TRUE(std::ranges::all_of(counts, [&](const auto& each) { return counts.at(each.first) == 2; }));
}

TEST(grouping_by, merges_large_states_in_order) {
  struct span_seen {
    int first = -1;
    int last = -1;
    std::array<char, 248> ballast;
  };
  const auto merge = [](span_seen& a, const span_seen& b) { a.last = b.last; };
  const auto add = [](span_seen& s, int x) { s.first = s.first < 0 ? x : s.first, s.last = x; };
  const auto ends = [](const span_seen& s) { return std::pair(s.first, s.last); };
  const auto groups = ns::range(0, 200'000)
                          .grain(50'000)
                          .collect(ns::grouping_by([](int x) { return x % 20'000; },
                                                   ns::make_collector([] { return span_seen{}; }, add, merge, ends)));
  ASSERT_EQ(groups.size(), 20'000);
  for (const auto& [key, both] : groups) ASSERT_EQ(both, std::pair(key, 180'000 + key));
}

TEST(to_map, throws_on_a_duplicate_unless_it_can_merge) {
  EXPECT_EQ(ns::from(sales).limit(2).collect(ns::to_map(&sale::shop, &sale::month)).at("south"), 1);
  EXPECT_THAT([] { return ns::from(sales).limit(4).collect(ns::to_map(&sale::shop, &sale::month)); },
              fails_with("\"north\" twice"));
  EXPECT_THAT(
      [] { return ns::range(0, 50'001).collect(ns::to_map([](int x) { return x % 50'000; }, std::identity())); },
      fails_with("key 0 twice"));
  const auto digits = [](int a, int b) { return (10 * a) + b; };
  EXPECT_EQ(ns::from(sales).sequential().grain(9).collect(ns::to_map(&sale::shop, &sale::month, digits)).at("north"),
            121);
}

TEST(adapters, compose) {
  const auto odd = [](int x) { return x % 2 == 1; };
  const auto sides = ns::of(2, 4).collect(ns::partitioning_by(odd));
  EXPECT_THAT(sides, ElementsAre(Pair(false, ElementsAre(2, 4)), Pair(true, ElementsAre())));
  const auto [mean, text] = ns::range(0, 6).collect(
      ns::teeing(ns::filtering(odd, ns::averaging()),
                 ns::flat_mapping([](int x) { return ns::range(4, x + 1); },
                                  ns::mapping([](int x) { return std::to_string(x); }, ns::joining(", ", "[", "]")))));
  EXPECT_EQ(mean, 3);
  EXPECT_EQ(text, "[4, 4, 5]");
  EXPECT_EQ(ns::from(sales).collect(ns::collecting_and_then(ns::reducing(0, &sale::month, std::plus()), std::negate())),
            -5);
  EXPECT_EQ(ns::of("", "", "a").collect(ns::joining("-")), "--a");
  EXPECT_EQ(ns::empty<std::string>().collect(ns::joining("-", "<", ">")), "<>");
}

TEST(to, fills_sequences_sets_and_maps_in_order) {
  const auto numbers = [] { return ns::range(0, 100'000).on(support::simulated(5)); };
  EXPECT_TRUE(std::ranges::equal(numbers().collect(ns::to<std::deque>()), std::views::iota(0, 100'000)));
  EXPECT_THAT(ns::of("h", "a", "b").skip(1).collect(ns::to<std::set<std::string>>()), ElementsAre("a", "b"));
  EXPECT_THAT(numbers().map([](int x) { return std::pair(x / 60'000, x); }).collect(ns::to<std::map>()),
              ElementsAre(Pair(0, 0), Pair(1, 60'000)));
}

TEST(text_keys, differ_by_any_byte_at_any_length) {
  using numastream::detail::hash_key, numastream::detail::same_key;
  for (std::size_t size = 0; size < 40; ++size) {
    const std::string key(size, 'a');
    EXPECT_TRUE(same_key(key, std::string(key)) && !same_key(key, key + 'a'));
    EXPECT_NE(hash_key(key), hash_key(key + 'a'));
    for (std::size_t i = 0; i < size; ++i) {
      const std::string other = std::string(key).replace(i, 1, "b");
      EXPECT_TRUE(!same_key(key, other) && hash_key(key) != hash_key(other)) << other;
    }
  }
}

}  // namespace
