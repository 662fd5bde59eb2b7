#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <map>
#include <random>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/sanitizers.hpp"

namespace {

namespace ns = numastream;
using testing::ElementsAre;
using keyed = std::pair<std::string, int>;

template <class T, class Less>
std::vector<T> stably_sorted(std::vector<T> items, Less less) {
  std::stable_sort(items.begin(), items.end(), less);
  return items;
}

const std::vector<ns::executor>& some_executors() {
  static const std::vector<ns::executor> all{support::simulated(1), support::simulated(7), ns::executor()};
  return all;
}

TEST(sorted, integers_of_any_spread) {
  std::mt19937_64 random(1);
  for (const std::uint64_t mask : {~0UL, 0xffUL << 56U, 3UL, 0UL}) {
    std::vector<std::int64_t> items(100'003);
    for (auto& item : items) item = static_cast<std::int64_t>(random() & mask);
    for (const ns::executor& exec : some_executors()) {
      EXPECT_EQ(ns::from(items).on(exec).sorted().to_vector(), stably_sorted(items, std::less()));
      EXPECT_EQ(ns::from(items).on(exec).sorted(std::greater()).to_vector(), stably_sorted(items, std::greater()));
    }
  }
}

TEST(sorted, nan_is_last_and_zeros_are_equal) {
  const std::vector<double> items{NAN, 0.0, -INFINITY, -0.0, 2.5, -NAN, INFINITY, -1e-310};
  const auto order_of = [&](auto key, ns::sort_order order) {
    return ns::range(0, 8).sorted_by([&](int i) { return key(items[i]); }, order).to_vector();
  };
  const auto in_pair = [](double x) { return std::pair(0, x); };
  EXPECT_THAT(order_of(std::negate(), ns::descending), ElementsAre(2, 7, 1, 3, 4, 6, 0, 5));
  EXPECT_THAT(order_of(std::negate(), ns::ascending), ElementsAre(6, 4, 1, 3, 7, 2, 0, 5));
  EXPECT_THAT(order_of(in_pair, ns::ascending), ElementsAre(2, 7, 1, 3, 4, 6, 0, 5));
  EXPECT_THAT(order_of(in_pair, ns::descending), ElementsAre(6, 4, 1, 3, 7, 2, 0, 5));
}

TEST(sorted, strings_are_stable_by_key_comparator_and_top) {
  std::mt19937 random(2);
  std::vector<keyed> items;
  for (int i = 0; i < (support::sanitized ? 25'000 : 90'000); ++i) {
    std::string text = i % 3 == 0 ? "" : "https://example.org/a/long/prefix/";
    for (std::size_t length = random() % 18; length > 0; --length) text += "\0\0\0a\xff"[random() % 5];
    items.emplace_back(text, i);
  }
  const auto up = [](const keyed& a, const keyed& b) { return a.first < b.first; };
  const auto ascending = stably_sorted(items, up);
  const auto descending = stably_sorted(items, [&](const keyed& a, const keyed& b) { return up(b, a); });
  for (const ns::executor& exec : some_executors()) {
    EXPECT_TRUE(ns::from(items).on(exec).sorted_by(&keyed::first).to_vector() == ascending);
    EXPECT_TRUE(ns::from(items).on(exec).sorted_by(&keyed::first, ns::descending).to_vector() == descending);
    EXPECT_TRUE(ns::from(items).on(exec).sorted(up).to_vector() == ascending);
    for (const int count : {0, 1, 3000, 20'000}) {
      EXPECT_TRUE(ns::from(items).on(exec).sorted_by(&keyed::first).limit(count).to_vector() ==
                  std::vector(ascending.begin(), ascending.begin() + count));
    }
  }
}

// Sizes at which a sort cuts its work for hundreds of workers.
TEST(sorted, many_workers_give_the_same_order) {
  const ns::executor many({.topology = ns::topology::from_synthetic("numa:24 core:16 pu:1")});
  std::mt19937_64 random(4);
  std::vector<std::pair<std::uint64_t, int>> items(support::sanitized ? 200'000 : 600'000);
  for (int i = 0; auto& item : items) item = {random() >> (random() % 64), i++};
  const auto by_first = [](const auto& a, const auto& b) { return a.first < b.first; };
  const auto expected = stably_sorted(items, by_first);
  EXPECT_TRUE(ns::from(items).on(many).sorted_by([](const auto& each) { return each.first; }).to_vector() == expected);
  EXPECT_TRUE(ns::from(items).on(many).sorted(by_first).limit(500).to_vector() ==
              std::vector(expected.begin(), expected.begin() + 500));

  // One host has half of the addresses, and the groups of the others end anywhere in a slice.
  std::vector<std::string> urls;
  urls.reserve(200'000);
  for (int i = 0; i < 200'000; ++i) {
    urls.push_back("https://" + std::to_string(i % 2 == 0 ? 0 : random() % 40) + ".example.org/" +
                   std::to_string(random() % 50'000));
  }
  EXPECT_TRUE(ns::from(urls).on(many).sorted().to_vector() == stably_sorted(urls, std::less()));
}

TEST(sorted, strings_in_order_or_reversed_keep_their_ties_in_order) {
  for (const int run : {1, 3}) {
    std::vector<keyed> items;
    items.reserve(10'000);
    for (int i = 0; i < 10'000; ++i) items.emplace_back(std::to_string(10'000 + ((i + run - 1) / run)), i);
    EXPECT_TRUE(ns::from(items).sorted_by(&keyed::first).to_vector() == items);
    EXPECT_TRUE(ns::from(items).sorted_by(&keyed::first, ns::descending).to_vector() ==
                stably_sorted(items, [](const keyed& a, const keyed& b) { return a.first > b.first; }));
  }
}

TEST(sorted, top_is_the_start_of_the_sort_for_numbers) {
  const auto check = [](auto make) {
    std::mt19937 random(3);
    for (const unsigned spread : {1U, 7U, 1'000'000U}) {
      std::vector<std::pair<decltype(make(0)), int>> items;
      items.reserve(30'000);
      for (int i = 0; i < 30'000; ++i) items.emplace_back(make(static_cast<int>(random() % spread) - 3), i);
      const auto positions = [&](auto stream) { return stream.map([](const auto& each) { return each.second; }); };
      for (const ns::sort_order order : {ns::ascending, ns::descending}) {
        const auto sort = [&](const ns::executor& exec) {
          return ns::from(items).on(exec).sorted_by(&decltype(items)::value_type::first, order);
        };
        const std::vector<int> all = positions(sort(ns::executor::standard())).to_vector();
        for (const ns::executor& exec : some_executors()) {
          for (const int count : {1, 100, 1000}) {
            EXPECT_EQ(positions(sort(exec).limit(count)).to_vector(), std::vector(all.begin(), all.begin() + count));
          }
        }
      }
    }
  };
  check([](int x) { return x % 5 == 2 ? INT64_MAX : x % 5 == 1 ? INT64_MIN : x; });
  check([](int x) { return x % 3 == 0 ? NAN : x == 1 ? -0.0 : x == 2 ? 0.0 : x; });
}

TEST(sorted, keys_may_name_an_element_type_that_is_kept_as_another) {
  using entry = std::map<std::string, int>::value_type;
  const std::map<std::string, int> counts{
      {std::string(40, 'a'), 2}, {std::string(40, 'b'), 1}, {std::string(40, 'c'), 1}};
  const auto initials = [](auto stream) {
    return stream.map([](const auto& each) { return each.first[0]; }).collect(ns::joining());
  };
  EXPECT_EQ(initials(ns::from(counts).sorted_by([](const entry& e) { return std::tie(e.second, e.first); })), "bca");
  EXPECT_EQ(initials(ns::from(counts).sorted_by(&entry::first, ns::descending)), "cba");
}

TEST(sorted, a_broken_comparator_still_gives_a_permutation) {
  const auto scrambled = [](int a, int b) {
    return a != b && std::popcount(static_cast<unsigned>(a * 31 + b)) % 2 == 0;
  };
  const auto items = ns::range(0, 50'000).sorted(scrambled).to_vector();
  EXPECT_EQ(stably_sorted(items, std::less()), ns::range(0, 50'000).to_vector());
  EXPECT_TRUE(ns::range(0, 50'000).on(support::simulated(7)).sorted(scrambled).to_vector() == items);
}

}  // namespace
