#include <atomic>
#include <cmath>
#include <string>

#include "machine/cgroup.hpp"
#include "memory/budgets.hpp"

namespace {

using support::fails_with;
using u64 = std::uint64_t;
using numbered = std::pair<u64, u64>;  // A key, and the position that shows whether the sort is stable.

const auto by_first = [](const auto& a, const auto& b) { return a.first < b.first; };

// In memory, in key ranges, and in ranges that are split again.
const std::vector<ns::executor>& budgets() {
  static const std::vector<ns::executor> all{budgeted("1G", 3), ns::executor({.memory = "1M"}), budgeted("64K", 5)};
  return all;
}

auto by_key(const std::vector<numbered>& items, const ns::executor& exec) {
  return ns::from(items).on(exec).sorted_by(&numbered::first);
}

std::vector<numbered> numbered_keys(std::size_t size, u64 (*key)(u64)) {
  return made(size, [&](u64 i) { return numbered(key(i), i); });
}

u64 one_of_many(u64 i) { return scrambled(i) % 5000; }

TEST(spilled_sort, is_stable_for_keys_of_any_spread) {
  const std::vector<u64 (*)(u64)> spreads{
      scrambled,
      one_of_many,
      [](u64) { return u64{7}; },
      [](u64 i) { return i; },
      [](u64 i) { return ~i / 3; },
      [](u64 i) { return i % 1000 == 999 ? scrambled(i) : 1 << 30; },
      [](u64 i) { return scrambled(i) >> (scrambled(~i) % 64); },
      [](u64 i) { return scrambled(i) & 0xc000'0000'0000'00ff; },
      [](u64 i) { return scrambled(i % 3000) ^ (scrambled(i) % 4); },
  };
  for (std::size_t spread = 0; spread < spreads.size(); ++spread) {
    const auto items = numbered_keys(150'001, spreads[spread]);
    const auto expected = stably_sorted(items, by_first);
    for (const ns::executor& exec : budgets()) EXPECT_TRUE(by_key(items, exec).to_vector() == expected) << spread;
    for (const std::size_t size : {0U, 1U, 2U, 3U, 30U, 5000U}) {
      const auto few = numbered_keys(size, spreads[spread]);
      EXPECT_TRUE(by_key(few, budgets()[0]).to_vector() == stably_sorted(few, by_first)) << spread << ' ' << size;
    }
  }
}

TEST(spilled_sort, touches_the_disk_only_past_the_budget) {
  const auto items = numbered_keys(100'000, one_of_many);
  EXPECT_EQ(by_key(items, without_a_folder("4M")).to_vector().size(), items.size());
  EXPECT_THAT([&] { return by_key(items, without_a_folder("1M")).to_vector(); }, fails_with("/no/such/folder"));
}

TEST(spilled_sort, writes_its_input_three_times_whatever_the_keys) {
  const auto written = [] { return ns::detail::sum_of_fields("/proc/self/io", {"wchar:"}); };
  if (!written()) GTEST_SKIP() << "the kernel does not count what a process writes";
  const std::vector<u64 (*)(u64)> spreads{
      scrambled,
      [](u64 i) { return i; },
      [](u64 i) { return ~i; },
      [](u64) { return u64{7}; },
      [](u64 i) { return i % 1024; },
      [](u64 i) { return (scrambled(i / 20'000) & ~u64{0xffff}) + (scrambled(i) % 100); },
  };
  constexpr std::size_t size = 600'000;
  for (std::size_t spread = 0; spread < spreads.size(); ++spread) {
    const std::size_t before = *written();
    const auto with_key = [&](u64 i) { return numbered(spreads[spread](i), i); };
    EXPECT_EQ(ns::range(u64{0}, size).on(budgeted("4M", 2)).map(with_key).sorted_by(&numbered::first).count(), size);
    EXPECT_GT(*written() - before, size * sizeof(numbered)) << spread;
    EXPECT_LT(*written() - before, size * sizeof(numbered) * 7 / 2) << spread;
  }
}

TEST(spilled_sort, takes_comparators_and_ordered_input) {
  const auto items = numbered_keys(100'000, one_of_many);
  const auto expected = stably_sorted(items, by_first);
  for (const ns::executor& exec : budgets()) {
    const auto always = [](const numbered&) { return true; };
    EXPECT_TRUE(ns::from(items).on(exec).take_while(always).sorted(by_first).to_vector() == expected);
  }
}

TEST(spilled_sort, stays_indexed) {
  const auto items = numbered_keys(100'000, one_of_many);
  const auto all = stably_sorted(items, by_first);
  for (const ns::executor& exec : budgets()) {
    for (const std::ptrdiff_t count : {100, 1500, 90'000}) {
      EXPECT_TRUE(by_key(items, exec).limit(count).to_vector() == std::vector(all.begin(), all.begin() + count));
    }
    const auto backwards = by_key(items, exec).skip(10).reversed().step_by(3).enumerate().to_vector();
    EXPECT_TRUE(backwards == made(33'330, [&](std::size_t i) { return std::pair(i, all[99'999 - (3 * i)]); }));
    const auto same = [](const auto& both) { return both.first == both.second; };
    EXPECT_EQ(ns::zip(all, by_key(items, exec)).filter(same).count(), all.size());
    EXPECT_TRUE(std::ranges::equal(by_key(items, exec), all));
  }
}

struct order {
  std::string customer;
  double amount = 0;
  std::vector<u64> items;

  bool operator==(const order&) const = default;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(customer, amount, items);
  }
};

order order_number(u64 i) {
  const std::size_t length = i % 5000 == 0 ? 100'000 : scrambled(i) % 40;
  return {std::string(length, 'x') + std::to_string(scrambled(~i) % 50), std::sin(i % 300),
          std::vector(1 + (i % 3), i)};
}

TEST(spilled_sort, hooked_types_sort_by_every_kind_of_key) {
  const auto orders = made(20'000, order_number);
  const auto check = [&](auto key) {
    const auto expected = stably_sorted(orders, [&](const order& a, const order& b) { return key(b) < key(a); });
    for (const ns::executor& exec : budgets()) {
      // The gate after the sort holds elements across the pages that they were read from.
      auto sorted = ns::from(orders).on(exec).sorted_by(key, ns::descending);
      EXPECT_TRUE(sorted.take_while([](const order&) { return true; }).to_vector() == expected);
    }
  };
  check([](const order& each) -> const std::string& { return each.customer; });
  check([](const order& each) { return each.amount; });
  check([](const order& each) { return std::pair(each.items.size(), each.amount); });
}

TEST(spilled_sort, top_is_stable_where_its_candidates_overflow) {
  const auto orders = made(6000, [](u64 i) { return order{std::string(1000, 'x'), std::sin(i % 7), {i}}; });
  const auto all = stably_sorted(orders, [](const order& a, const order& b) { return a.amount < b.amount; });
  // With 10 nothing overflows, with 200 what is left after pruning does, and 1,000 are never reached.
  for (const std::ptrdiff_t count : {10, 200, 1000}) {
    const auto top = [&](const ns::executor& exec) {
      return ns::from(orders).on(exec).grain(1500).sorted_by(&order::amount).limit(count).to_vector();
    };
    for (const ns::executor& exec : budgets()) EXPECT_TRUE(top(exec) == std::vector(all.begin(), all.begin() + count));
  }
}

TEST(spilled_sort, one_position_may_outgrow_the_budget) {
  const auto texts = made(30'000, [](u64 i) { return std::to_string(scrambled(i)); });
  const auto all = [&](int) -> const auto& { return texts; };
  EXPECT_TRUE(ns::of(1).on(budgets()[1]).flat_map(all).sorted().to_vector() == stably_sorted(texts, std::less()));
}

TEST(spilled_sort, strings_of_any_length_sort_both_ways) {
  const auto texts = made(40'000, [](u64 i) { return std::string(scrambled(i) % 300, "\0a\xff"[i % 3]); });
  for (const ns::executor& exec : budgets()) {
    const auto sort = [&](ns::sort_order order) { return ns::from(texts).on(exec).sorted(order).to_vector(); };
    EXPECT_TRUE(sort(ns::ascending) == stably_sorted(texts, std::less()));
    EXPECT_TRUE(sort(ns::descending) == stably_sorted(texts, std::greater()));
  }
}

TEST(spilled_sort, elements_may_each_outgrow_a_workers_memory) {
  const auto texts =
      made(60, [](u64 i) { return std::string(i % 4 == 0 ? 3 : 300'000, 'x') + std::to_string(scrambled(i) % 9); });
  EXPECT_TRUE(ns::from(texts).on(budgets()[2]).sorted().to_vector() == stably_sorted(texts, std::less()));
}

TEST(spilled_sort, texts_split_past_a_common_prefix) {
  // A few fall before the prefix that the splitters share, a few after it, and one is that prefix cut short.
  const auto urls = made(30'000, [](u64 i) -> std::string {
    if (i % 10'000 < 3) return std::array{"ftp://a", "https://example", "mailto:z"}[i % 10'000];
    return "https://example.org/" + std::to_string(scrambled(i) % 7) + "/pages/" + std::to_string(scrambled(~i) % 999);
  });
  const auto copy_of = [](const std::string& url) { return url; };
  EXPECT_TRUE(ns::from(urls).on(budgets()[1]).sorted().to_vector() == stably_sorted(urls, std::less()));
  EXPECT_TRUE(ns::from(urls).on(budgets()[1]).sorted_by(copy_of, ns::descending).to_vector() ==
              stably_sorted(urls, std::greater()));
}

struct unhooked_person {
  std::string name;
  std::shared_ptr<int> photo{};
};

TEST(spilled_sort, a_type_without_a_hook_sorts_until_it_passes_the_budget) {
  const auto first_of = [](std::size_t size) {
    const auto people = made(size, [](u64 i) { return unhooked_person{std::to_string(i + 1)}; });
    return ns::from(people).on(budgets()[1]).sorted_by(&unhooked_person::name).find_first()->name;
  };
  EXPECT_EQ(first_of(1000), "1");
  for (const char* part : {"unhooked_person", "1 MiB", "void serialize(Archive&", "NUMASTREAM_MEMORY"}) {
    EXPECT_THAT([&] { first_of(50'000); }, fails_with(part));
  }
}

TEST(spilled_sort, a_key_that_changes_still_gives_a_permutation) {
  const auto items = made(100'000, [](u64 i) { return i; });
  for (const ns::executor& exec : budgets()) {
    std::atomic<u64> calls = 0;
    const auto shuffled = ns::from(items).on(exec).sorted_by([&](u64) { return scrambled(++calls); }).to_vector();
    EXPECT_FALSE(shuffled == items);
    EXPECT_TRUE(stably_sorted(shuffled, std::less()) == items);
  }
}

TEST(spilled_sort, a_comparator_that_is_no_order_still_gives_a_permutation) {
  const auto items = made(30'000, [](u64 i) { return i; });
  const std::vector<bool (*)(u64, u64)> comparators{
      [](u64, u64) { return true; },
      [](u64 a, u64 b) { return a % 5 <= b % 5; },
      [](u64 a, u64 b) { return (a + 1) % 3 == b % 3; },
      [](u64 a, u64 b) { return scrambled((a << 32U) + b) % 2 == 0; },
  };
  for (const auto less : comparators) {
    EXPECT_TRUE(stably_sorted(ns::from(items).on(budgeted("64K", 2)).sorted(less).to_vector(), std::less()) == items);
  }
}

// Counts the live objects, and calls `on_read` whenever one comes back from disk.
struct counted {
  static inline std::atomic<long> alive = 0;
  static inline std::function<void()> on_read;

  explicit counted(u64 number = 0) : value(scrambled(number)) { ++alive; }
  counted(const counted& other) : value(other.value) { ++alive; }
  ~counted() { --alive; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value);
    if (Archive::is_loading::value) on_read();
  }

  u64 value;
};

TEST(spilled_sort, a_failure_or_a_stop_ends_it_early_and_leaks_nothing) {
  const auto sort = [](const std::stop_token& token) {
    auto items = ns::range(0, 50'000).on(budgets()[1]).stop_on(token).map([](int i) { return counted(i); });
    return items.sorted_by(&counted::value).count();
  };
  std::atomic<long> reads = 0;
  counted::on_read = [&] { ++reads; };
  EXPECT_EQ(sort({}), 50'000);
  EXPECT_EQ(counted::alive, 0);

  // While sampling, scattering, and loading the ranges.
  const long all_reads = reads;
  for (const long last : {1L, all_reads / 3, all_reads / 4 * 3}) {
    reads = 0;
    counted::on_read = [&] {
      if (++reads == last) throw ns::error("unreadable");
    };
    EXPECT_THAT([&] { sort({}); }, fails_with("unreadable"));
    EXPECT_EQ(counted::alive, 0);
  }

  const std::stop_source stop;
  reads = 0;
  counted::on_read = [&] {
    ++reads;
    stop.request_stop();
  };
  EXPECT_THROW(sort(stop.get_token()), ns::cancelled);
  EXPECT_LT(reads, 25'000);
  EXPECT_EQ(counted::alive, 0);
}

}  // namespace
