#include <gmock/gmock.h>

#include <cfloat>
#include <map>
#include <random>
#include <set>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using ns::detail::int128;
using support::fails_with;
using testing::ElementsAre;

/// The result, or nothing if the job says that it does not fit.
template <class Job>
std::optional<int128> unless_too_large(Job job) {
  try {
    return job();
  } catch (const ns::error& refusal) {
    EXPECT_THAT(refusal.what(), testing::HasSubstr("does not fit"));
    return std::nullopt;
  }
}

template <class T>
std::optional<int128> if_fits(int128 total) {
  return total == static_cast<T>(total) ? std::optional(total) : std::nullopt;
}

template <class T>
void expect_true_totals() {
  std::mt19937_64 random(1);
  for (int round = 0; round < 120; ++round) {
    std::vector<T> values(random() % (round % 2 == 0 ? 12 : 3000));
    const int shift = static_cast<int>(random() % 14);
    for (T& value : values) value = static_cast<T>(static_cast<T>(random()) >> shift);
    int128 total = 0;
    bool always_fits = true;
    for (const T value : values) always_fits &= if_fits<T>(total += value).has_value();

    using wide = decltype(ns::from(values).sum());
    const ns::executor& exec = support::executors()[round % support::executors().size()];
    const auto all = [&] { return ns::from(values).on(exec); };
    const auto in_one = [&] { return ns::of(0).flat_map([&](int) -> auto& { return values; }); };
    EXPECT_TRUE(unless_too_large([&] { return all().sum(); }) == if_fits<wide>(total)) << round;
    EXPECT_TRUE(unless_too_large([&] { return in_one().sum(); }) == if_fits<wide>(total)) << round;
    const auto reduced = unless_too_large([&] { return all().reduce(T{0}, std::plus()); });
    const auto scanned =
        unless_too_large([&] { return all().scan(T{0}, std::plus()).reversed().find_first().value_or(0); });
    if constexpr (std::is_signed_v<T>) {
      EXPECT_TRUE(reduced == if_fits<T>(total)) << round;
      EXPECT_TRUE(scanned == (always_fits ? std::optional(total) : std::nullopt)) << round;
    } else {
      EXPECT_TRUE(reduced == static_cast<T>(total) && scanned == reduced) << round;
    }
  }
}

TEST(totals, are_true_or_an_error_except_where_unsigned_plus_wraps) {
  expect_true_totals<std::int64_t>();
  expect_true_totals<std::uint64_t>();
  expect_true_totals<int>();
}

TEST(totals, that_do_not_fit_name_the_fix) {
  const std::vector<std::size_t> sizes(11, 1'700'000'000'000'000'000);
  EXPECT_THAT([&] { return ns::from(sizes).sum(); }, fails_with("meant to wrap, use reduce"));
  EXPECT_THAT([&] { return ns::from(sizes).statistics().sum(); }, fails_with("unsigned 64-bit"));
  EXPECT_THAT([] { return ns::range(0, 100'000).reduce(0, std::plus()); },
              fails_with("4999950000 does not fit in `int`"));
  EXPECT_THAT([] { return ns::range(0, 100'000).reduce(0, std::plus(), std::plus()); }, fails_with("does not fit"));
  EXPECT_EQ(ns::range(0, 100'000).reduce(0L, std::plus<int>()),
            4'999'950'000);  // NOLINT(modernize-use-transparent-functors)
}

TEST(totals, of_a_scan_come_until_the_first_that_does_not_fit) {
  const auto running = [] { return ns::of(LONG_MAX - 1, 1L, 1L).scan(0L, std::plus()); };
  EXPECT_THAT(running().limit(2).to_vector(), ElementsAre(LONG_MAX - 1, LONG_MAX));
  EXPECT_THAT([&] { return running().count(); }, fails_with("9223372036854775808 does not fit"));
}

TEST(totals, of_doubles_survive_an_overflow_on_the_way) {
  EXPECT_EQ(ns::of(1e308, 1e308).average(), 1e308);
  EXPECT_EQ(ns::of(1e308, 1e308).statistics().average(), 1e308);
  std::vector<double> swings(5000, DBL_MAX);
  swings.resize(10'000, -DBL_MAX);
  swings.push_back(0x1p1000);
  for (const ns::executor& exec : support::executors()) EXPECT_EQ(ns::from(swings).on(exec).sum(), 0x1p1000);
  EXPECT_EQ(ns::of(DBL_MAX, DBL_MAX).sum(), INFINITY);
  EXPECT_EQ(ns::of(DBL_TRUE_MIN, DBL_TRUE_MIN).sum(), 2 * DBL_TRUE_MIN);
}

TEST(narrowing, of_an_accumulator_is_avoided_or_an_error) {
  const auto halves = [] { return ns::of(0.5, 0.25); };
  EXPECT_EQ(halves().reduce(0, [](auto& total, double x) { total += x; }, std::plus()), 0.75);
  EXPECT_EQ(halves().reduce(0, [](auto total, double x) { return total += x; }, std::plus()), 0.75);
  EXPECT_EQ(halves().reduce(0, [](int& count, auto x) { count += x > 0.3; }, std::plus()), 1);
  const auto into_int = [](int total, double x) { return total + x; };
  EXPECT_THAT([&] { return halves().grain(2).reduce(0, into_int, std::plus()); },
              fails_with("0.5 does not fit in `int`"));
  EXPECT_THAT([] { return ns::range(1, 4).scan(0, [](int total, int x) { return total + (x / 2.0); }).count(); },
              fails_with("0.5 does not fit"));
  const std::vector<short> large(2, 30'000);
  EXPECT_THAT([&] { return ns::from(large).reduce([](short a, short b) { return a + b; }); }, fails_with("60000"));
}

TEST(reduce, counts_an_identity_that_is_not_neutral_once_or_refuses_it) {
  EXPECT_EQ(ns::range(0, 1000).reduce(10, std::plus(), std::plus()), 499'510);
  EXPECT_THAT([] { return ns::range(0, 1000).reduce(0.5, std::plus(), std::plus()); }, fails_with("is not neutral"));
}

TEST(narrowing, by_a_conversion_that_the_user_did_not_write_is_an_error) {
  EXPECT_THAT([] { return ns::of(-1, 1U).count(); }, fails_with("-1 does not fit"));
  EXPECT_THAT([] { return ns::concat(ns::of(-1), ns::of(1UL)).count(); }, fails_with("-1 does not fit"));
  EXPECT_THAT([] { return ns::of(1L << 40).collect(ns::to<std::vector<int>>()); }, fails_with("1099511627776"));
  EXPECT_THAT([] { return ns::of(1).map_multi([](int x, auto& emit) { emit(x / 2.0); }).count(); }, fails_with("0.5"));
  using small_map = std::map<int, std::optional<int>>;
  EXPECT_THAT([] { return ns::of(std::pair(1, 0.75)).collect(ns::to<small_map>()); }, fails_with("0.75"));
  EXPECT_THAT(ns::of(1.0, -3.0).collect(ns::to<std::set<int>>()), ElementsAre(-3, 1));
  EXPECT_EQ(ns::of(0xe9, 0x41).collect(ns::to<std::string>()), "\xe9\x41");
}

}  // namespace
