#include <gmock/gmock.h>

#include <chrono>
#include <cmath>
#include <complex>
#include <deque>
#include <map>
#include <random>
#include <unordered_set>

#include "numastream/numastream.hpp"
#include "support/expected.hpp"
#include "support/throws.hpp"

namespace {

struct reading {
  double value;
  std::string station;
};
struct with_defaulted_operators {
  double first;
  double second;
  auto operator<=>(const with_defaulted_operators&) const = default;
};
struct with_a_hash {
  double first;
  double second;
  bool operator==(const with_a_hash&) const = default;
};
struct by_id {
  int id;
  std::string note;
  bool operator==(const by_id& other) const { return id == other.id; }
  bool operator<(const by_id& other) const { return id > other.id; }
};
struct tree {
  double weight;
  std::vector<tree> children;
};

}  // namespace

template <>
struct std::hash<with_a_hash> {
  std::size_t operator()(const with_a_hash& key) const { return std::hash<double>()(key.first); }
};
template <>
struct std::hash<by_id> {
  std::size_t operator()(const by_id& key) const { return key.id; }
};

namespace {

namespace ns = numastream;
using ns::detail::hash_key;
using ns::detail::same_key;
using ns::detail::sorts_before;
using testing::ElementsAre;

// Each key is made from two numbers, and must compare as they do: by the first, and then by the second.
constexpr std::array<double, 8> numbers{-INFINITY, -1, -0.0, 0, 2.5, INFINITY, NAN, -NAN};

int rank_of(double number, ns::sort_order order) {
  if (std::isnan(number)) return 100;
  const auto below = static_cast<int>(std::ranges::count_if(numbers, [=](double other) { return other < number; }));
  return order == ns::ascending ? below : -below;
}

template <bool Ordered = true, class Make>
void expect_as_a_pair_of_numbers(Make make) {
  SCOPED_TRACE(ns::detail::type_name<decltype(make(0, 0))>());
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const auto pick = [&] { return numbers[random() % numbers.size()]; };
    const std::array<double, 4> x{pick(), pick(), pick(), pick()};
    const auto a = make(x[0], x[1]);
    const auto b = make(x[2], x[3]);
    for (const ns::sort_order order : {ns::ascending, ns::descending}) {
      const std::pair own(rank_of(x[0], order), rank_of(x[1], order));
      const std::pair other(rank_of(x[2], order), rank_of(x[3], order));
      ASSERT_EQ(same_key(a, b), own == other) << testing::PrintToString(x);
      ASSERT_TRUE(own != other || hash_key(a) == hash_key(b)) << testing::PrintToString(x);
      if constexpr (Ordered) {
        ASSERT_EQ(sorts_before(a, b, order), own < other) << testing::PrintToString(x);
      }
    }
  }
}

#define KEY(...) [](double a, double b) { return __VA_ARGS__; }

TEST(nested_keys, have_nan_equal_to_itself_and_last_at_any_depth) {
  using seconds = std::chrono::duration<double>;
  using choice = std::variant<int, double>;
  expect_as_a_pair_of_numbers(KEY(std::pair(a, static_cast<float>(b))));
  expect_as_a_pair_of_numbers(KEY(std::vector{a, b}));
  expect_as_a_pair_of_numbers(KEY(std::array{std::array{a}, std::array{b}}));
  expect_as_a_pair_of_numbers(KEY(std::deque{std::optional(a), std::optional(b)}));
  expect_as_a_pair_of_numbers(KEY(std::tuple(choice(a), support::expected<double, int>(b))));
  expect_as_a_pair_of_numbers(KEY(std::map<int, double>{{1, a}, {2, b}}));
  expect_as_a_pair_of_numbers(KEY(std::pair(seconds(a), std::chrono::sys_time<seconds>(seconds(b)))));
  expect_as_a_pair_of_numbers(KEY(std::complex(a, b)));
  expect_as_a_pair_of_numbers(KEY(std::pair(reading{a, "north"}, std::optional(reading{b, "south"}))));
  expect_as_a_pair_of_numbers(KEY(with_defaulted_operators{a, b}));
  expect_as_a_pair_of_numbers(KEY(with_a_hash{a, b}));
  expect_as_a_pair_of_numbers(KEY(tree{a, {tree{1, {tree{b, {}}}}}}));
  expect_as_a_pair_of_numbers<false>(KEY(std::unordered_map<int, double>{{1, a}, {2, b}}));
}

TEST(nested_keys, differ_by_length_and_by_what_they_hold) {
  using list = std::vector<int>;
  EXPECT_TRUE(sorts_before(list{1}, list{1, 0}) && sorts_before(list{1, 0}, list{1}, ns::descending));
  EXPECT_TRUE(sorts_before(std::optional<int>(), std::optional(-5)) && !same_key(list{1}, list{1, 0}));
  EXPECT_FALSE(same_key(std::variant<int, long>(1), std::variant<int, long>(1L)));
  const std::unordered_set<int> forwards{1, 2, 3, 4};
  const std::unordered_set<int> backwards{4, 3, 2, 1};
  EXPECT_TRUE(same_key(forwards, backwards) && hash_key(forwards) == hash_key(backwards));
  EXPECT_FALSE(same_key(forwards, std::unordered_set{1, 2, 3, 5}));
}

TEST(nested_keys, with_nan_make_one_group) {
  const auto keys = [] { return ns::range(0, 100'000).map([](int) { return std::vector<double>{1, NAN}; }); };
  EXPECT_EQ(keys().distinct().count(), 1);
  EXPECT_EQ(keys().collect(ns::grouping_by(std::identity(), ns::counting())).at({1, NAN}), 100'000);
}

TEST(nested_keys, with_nan_leave_the_others_in_order) {
  using one = std::array<double, 1>;
  const auto items = [] {
    return ns::range(0, 3000).map([](int i) { return one{i % 3 == 0 ? NAN : i * 7 % 1009 * 1.0}; });
  };
  for (const std::vector<one>& sorted : {items().sorted().to_vector(), items().sorted(std::less()).to_vector()}) {
    EXPECT_TRUE(std::is_sorted(sorted.begin(), sorted.begin() + 2000));
    EXPECT_TRUE(std::all_of(sorted.begin() + 2000, sorted.end(), [](one x) { return std::isnan(x[0]); }));
  }
}

TEST(nested_keys, with_nan_are_last_by_a_standard_comparator_too) {
  using key = with_defaulted_operators;
  auto sorted = ns::of(key{3, 0}, key{NAN, 0}, key{5, 0}, key{1, 0}).sorted(std::greater()).map(&key::first);
  EXPECT_THAT(sorted.to_vector(), ElementsAre(5, 3, 1, testing::IsNan()));
}

TEST(struct_keys, need_no_operators) {
  struct place {
    std::string shop;
    std::chrono::year_month_day day;
    std::chrono::minutes shift;
    char till[2];
  };
  const auto place_of = [](int i) {
    return place{i % 2 == 0 ? "north" : "south", std::chrono::sys_days(std::chrono::days(i % 3)),
                 std::chrono::minutes(i % 5), "a"};
  };
  const auto counts = ns::range(0, 3000).collect(ns::grouping_by(place_of, ns::counting()));
  EXPECT_EQ(counts.size(), 30);
  EXPECT_EQ(counts.at(place_of(7)), 100);
  EXPECT_THAT(ns::range(0, 30).sorted_by(place_of).limit(3).to_vector(), ElementsAre(0, 6, 12));
  EXPECT_EQ(ns::range(0, 30).max_by(place_of), 29);
}

TEST(struct_keys, whose_equality_ignores_a_field_need_a_hash) {
  struct user {
    int id;
    std::map<int, int> visits;
    bool operator==(const user& other) const { return id == other.id; }
  };
  const auto users = [] { return ns::range(0, 1000).map([](int i) { return user{i % 10, {{i, i}}}; }); };
  EXPECT_THAT([&] { return users().distinct().count(); }, support::fails_with("ignores `visits`"));
}

TEST(calendar_keys, may_have_padding) {
  using namespace std::chrono;
  const auto month_of = [](int day) {
    const year_month_day date{sys_days(days(day))};
    return date.year() / date.month();
  };
  EXPECT_EQ(ns::range(0, 730).collect(ns::grouping_by(month_of, ns::counting())).at(1971y / February), 28);
}

TEST(struct_keys, keep_their_own_operators) {
  const std::vector<by_id> items{{1, "a"}, {2, "b"}, {1, "c"}};
  EXPECT_THAT(ns::from(items).distinct().sorted().map(&by_id::note).to_vector(), ElementsAre("b", "a"));
}

}  // namespace
