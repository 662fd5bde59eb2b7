// The peak of resident memory stays within 1.15 times the budget, plus the result.
#include <set>
#include <string>
#include <thread>

#include "memory/budgets.hpp"
#include "support/child_process.hpp"
#include "support/kernel_files.hpp"
#include "support/sanitizers.hpp"

namespace {

using u64 = std::uint64_t;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t budget = 64 * mebibyte;

void expect_peak_within(std::size_t bytes, const std::function<void(const ns::executor&)>& job) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  support::in_child_process([&] {
    const ns::executor exec({.workers = 2, .memory = budget});
    const std::size_t before = support::status_bytes("VmRSS:");
    job(exec);
    EXPECT_LE((support::status_bytes("VmHWM:") - before) / mebibyte, bytes / mebibyte);
  });
}

void expect_within_budget(const std::function<void(const ns::executor&)>& job, std::size_t result_bytes = 0) {
  expect_peak_within((budget / 100 * 115) + result_bytes, job);
}

auto numbers(u64 count, const ns::executor& exec) { return ns::range(u64{0}, count).on(exec); }

std::string text_of(u64 x, std::size_t length) { return std::to_string(x).append(length, '.').substr(0, length); }

template <template <class...> class Container>
auto size_of_all() {
  return ns::collecting_and_then(ns::to<Container>(), std::ranges::size);
}

TEST(peak, large_elements_in_many_groups) {
  expect_within_budget([](const ns::executor& exec) {
    const auto sizes = numbers(20'000, exec)
                           .map([](u64 x) { return text_of(x, 20'000); })
                           .collect(ns::grouping_by([](const std::string& each) { return std::stoul(each) % 1000; },
                                                    size_of_all<std::vector>()));
    EXPECT_EQ(sizes.at(999), 20);
  });
}

TEST(peak, large_values_made_from_small_elements) {
  expect_within_budget([](const ns::executor& exec) {
    const auto large =
        ns::mapping([](u64 x) { return text_of(x, x < 100'000 ? 1 : 20'000); }, size_of_all<std::vector>());
    EXPECT_EQ(numbers(115'000, exec).collect(ns::grouping_by([](u64 x) { return x % 500; }, large)).at(7), 230);
  });
}

TEST(peak, large_states_of_the_users_own) {
  struct sale {
    int shop;
    std::string note;
  };
  const auto keep = ns::make_collector(
      [] { return std::vector<sale>(); }, [](std::vector<sale>& all, sale each) { all.push_back(std::move(each)); },
      [](std::vector<sale>& all, std::vector<sale> later) { std::ranges::move(later, std::back_inserter(all)); },
      std::ranges::size);
  expect_within_budget([&](const ns::executor& exec) {
    auto sales = numbers(1'500'000, exec).map([](u64 x) { return sale{static_cast<int>(x % 1000), text_of(x, 150)}; });
    EXPECT_EQ(sales.collect(ns::grouping_by(&sale::shop, keep)).at(1), 1500);
  });
}

TEST(peak, few_keys_with_large_sets) {
  expect_within_budget([](const ns::executor& exec) {
    const auto sizes =
        numbers(6'000'000, exec).collect(ns::grouping_by([](u64 x) { return x % 12; }, size_of_all<std::set>()));
    EXPECT_EQ(sizes.at(11), 500'000);
  });
}

TEST(peak, one_key_with_most_elements_among_many) {
  static constexpr u64 size = 30'000'000;
  expect_within_budget(
      [](const ns::executor& exec) {
        const auto key = [](u64 x) { return scrambled(x) % 10 != 0 ? 0 : x; };
        const auto sums = numbers(size, exec).collect(ns::grouping_by(key, ns::summing([](u64 /*x*/) { return 0.5; })));
        EXPECT_EQ(sums.at(0), 0.5 * static_cast<double>(size - sums.size() + 1));
      },
      size / 10 * 16);
}

TEST(peak, distinct_integers_in_any_blocks) {
  expect_within_budget([](const ns::executor& exec) {
    for (const u64 grain : {u64{16'384}, u64{5'000'000}, u64{1} << 40U}) {
      EXPECT_EQ(numbers(16'000'000, exec).grain(grain).map([](u64 x) { return x % 12'000'000; }).distinct().count(),
                12'000'000);
    }
  });
}

TEST(peak, distinct_large_texts) {
  expect_within_budget([](const ns::executor& exec) {
    EXPECT_EQ(numbers(16'000, exec).map([](u64 x) { return text_of(x % 12'000, 20'000); }).distinct().count(), 12'000);
    EXPECT_EQ(numbers(2'000'000, exec).map([](u64 x) { return text_of(x, 100); }).distinct().count(), 2'000'000);
  });
}

TEST(peak, three_runs_at_once) {
  expect_within_budget([](const ns::executor& exec) {
    const std::jthread sort([&] { EXPECT_EQ(numbers(12'000'000, exec).map(scrambled).sorted().count(), 12'000'000); });
    const std::jthread unique([&] { EXPECT_EQ(numbers(8'000'000, exec).distinct().count(), 8'000'000); });
    const auto groups = ns::grouping_by([](u64 x) { return x % 1000; }, size_of_all<std::vector>());
    EXPECT_EQ(numbers(16'000'000, exec).collect(groups).at(0), 16'000);
  });
}

TEST(peak, a_result_is_not_held_twice) {
  static constexpr u64 size = 24'000'000;
  expect_within_budget(
      [](const ns::executor& exec) {
        EXPECT_EQ(numbers(size + 1, exec).filter([](u64 x) { return x != 0; }).to_vector().size(), size);
      },
      size * sizeof(u64));
}

TEST(peak, many_elements_with_few_keys_take_little) {
  expect_peak_within(160 * mebibyte, [](const ns::executor& /*exec*/) {
    const ns::executor roomy({.workers = 2, .memory = "8G"});
    const auto key = [](u64 x) { return scrambled(x) % 100'000; };
    EXPECT_EQ(numbers(60'000'000, roomy).collect(ns::grouping_by(key, ns::counting())).size(), 100'000);
    EXPECT_EQ(numbers(60'000'000, roomy).distinct_by(key).count(), 100'000);
  });
}

TEST(peak, a_loop_over_structs_that_own_much) {
  struct document {
    u64 number;
    std::vector<char> contents;
  };
  expect_peak_within(16 * mebibyte, [](const ns::executor& exec) {
    u64 total = 0;
    for (const document& each :
         numbers(30'000, exec).map([](u64 x) { return document{x, std::vector<char>(100'000, 'a')}; })) {
      total += each.contents.size();
    }
    EXPECT_EQ(total, u64{30'000} * 100'000);
  });
}

}  // namespace
