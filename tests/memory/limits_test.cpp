#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "machine/cgroup.hpp"
#include "memory/budgets.hpp"
#include "support/child_process.hpp"
#include "support/kernel_files.hpp"
#include "support/sanitizers.hpp"

namespace {

namespace fs = std::filesystem;
using support::fails_with;
using u64 = std::uint64_t;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

using support::status_bytes;

void set_limit(auto resource, std::size_t bytes) {
  const rlimit limit{bytes, bytes};
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

auto numbers(std::size_t bytes, const ns::executor& exec) {
  return ns::range(u64{0}, bytes / sizeof(u64)).on(exec).map(scrambled);
}

auto texts(std::size_t count, const ns::executor& exec) {
  return numbers(count * sizeof(u64), exec).map([](u64 x) { return std::to_string(x) + std::string(200, '.'); });
}

/// The number of elements, which must be in order.
std::size_t count_in_order(auto sorted) {
  std::size_t count = 0;
  typename decltype(sorted)::value_type last{};
  sorted.for_each_ordered([&](const auto& next) {
    count += last <= next ? 1 : 0;
    last = next;
  });
  return count;
}

class budget : public testing::Test {
 protected:
  budget() { fs::create_directories(folder); }
  ~budget() override { fs::remove_all(folder); }

  // A child process ends without destructors, so it must use its parent's folder.
  const fs::path folder = fs::path(testing::TempDir()) /
                          ("spill" + std::to_string(std::getenv("NUMASTREAM_TEST_CHILD") ? getppid() : getpid()));
};

TEST_F(budget, sizes_are_read_with_their_units) {
  EXPECT_EQ(ns::memory_size("128M").bytes(), 128 * mebibyte);
  EXPECT_EQ(ns::memory_size("1.5 GiB").bytes(), 1536 * mebibyte);
  EXPECT_EQ(ns::memory_size(std::string("64kb")).bytes(), 65536);
  EXPECT_EQ(ns::memory_size(1 << 20).bytes(), mebibyte);
  for (const char* text : {"", "M", "128", "0", "-1G", "12X", "1MM", "1Mi", "1e9", "nan", "inf", "9999999999T"}) {
    EXPECT_THAT([&] { return ns::memory_size(text); }, fails_with("not a memory budget")) << text;
  }
  EXPECT_THAT([] { return ns::memory_size(-1); }, fails_with("not a memory budget"));
}

TEST_F(budget, the_environment_gives_the_defaults) {
  support::in_child_process([] {
    setenv("NUMASTREAM_MEMORY", "2M", 1);
    setenv("TMPDIR", "/scratch", 1);
    EXPECT_EQ(ns::executor().memory(), 2 * mebibyte);
    EXPECT_EQ(ns::executor().spill_folder(), "/scratch");
    EXPECT_EQ(ns::executor({.memory = "3M"}).memory(), 3 * mebibyte);
    setenv("NUMASTREAM_MEMORY", "lots", 1);
    EXPECT_THAT([] { return ns::executor(); }, fails_with("NUMASTREAM_MEMORY: \"lots\""));
  });
}

TEST_F(budget, the_tightest_cgroup_counts_and_its_page_cache_is_free) {
  const auto write = support::fake_files_in(folder);
  const auto free = [&] { return ns::detail::cgroup_free_memory(folder / "self", folder); };
  write("self", "0::/a/b");
  write("a/b/memory.max", "max");
  EXPECT_EQ(free(), std::nullopt);
  write("memory.max", "5000");
  write("a/memory.max", "1000");
  write("a/memory.current", "900");
  write("a/memory.stat", "anon 600\nfile 300\ninactive_file 200\nactive_file 50");
  EXPECT_EQ(free(), 350);
  write("self", "4:memory:/job");
  write("memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(free(), std::nullopt);
  write("memory/job/memory.limit_in_bytes", "700");
  write("memory/job/memory.usage_in_bytes", "800");
  EXPECT_EQ(free(), 0);
}

TEST_F(budget, the_stages_of_all_runs_draw_on_one) {
  ns::detail::run_settings settings;
  settings.executor = budgeted("16M", 2);
  const ns::detail::run one(settings);
  const ns::detail::run another(settings);
  const ns::detail::memory_share waiting(one);
  {
    ns::detail::memory_share holding(another);
    holding.add(10 * mebibyte);
    EXPECT_EQ(holding.limit(), 16 * mebibyte);
    EXPECT_EQ(waiting.limit(), 6 * mebibyte);
    EXPECT_EQ(ns::detail::memory_share(one.inner()).limit(), 3 * mebibyte);
    holding.add(10 * mebibyte);
    EXPECT_EQ(waiting.limit(), mebibyte);
  }
  EXPECT_EQ(waiting.limit(), 16 * mebibyte);
}

TEST_F(budget, a_full_disk_is_an_error_that_names_the_folder_and_leaves_no_file) {
  support::in_child_process([&] {
    const ns::executor exec({.memory = "1M", .spill_folder = folder});
    EXPECT_EQ(count_in_order(numbers(2 * mebibyte, exec).sorted()), mebibyte / 4);
    set_limit(RLIMIT_FSIZE, 65536);
    EXPECT_THAT([&] { count_in_order(numbers(2 * mebibyte, exec).sorted()); }, fails_with(folder.string() + ": "));
    EXPECT_TRUE(fs::is_empty(folder));
  });
}

/// Runs `sort` in a process of its own, whose resident memory must stay within 1.15 times a budget of 64 MiB.
void expect_sort_within_budget(const std::function<void(const ns::executor&)>& sort) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  support::in_child_process([&] {
    const std::size_t before = status_bytes("VmRSS:");
    sort(ns::executor({.workers = 2, .memory = 64 * mebibyte}));
    EXPECT_LT(status_bytes("VmHWM:") - before, 64 * mebibyte * 115 / 100);
  });
}

auto large_texts(std::size_t count, const ns::executor& exec) {
  return numbers(count * sizeof(u64), exec).map([](u64 x) { return std::to_string(x) + std::string(20'000, '.'); });
}

struct named {
  int number = 0;
  std::string name;

  bool operator<=(const named& other) const { return number <= other.number; }
};

auto sorted_structs(std::size_t count, const ns::executor& exec) {
  const auto make = [](u64 x) { return named{static_cast<int>(x >> 40U), std::string(100 + (x % 400), '.')}; };
  return numbers(count * sizeof(u64), exec).map(make).sorted_by(&named::number);
}

TEST_F(budget, holds_a_sort_from_file_to_file) {
  expect_sort_within_budget([&](const ns::executor& exec) {
    numbers(96 * mebibyte, exec).sorted().write_stored(folder / "sorted.nsc");
    EXPECT_EQ(count_in_order(ns::from(ns::stored<u64>::open(folder / "sorted.nsc")).on(exec)), 12 * mebibyte);
  });
}

TEST_F(budget, holds_sorts_of_large_elements) {
  expect_sort_within_budget([](const ns::executor& exec) {
    // The first just fits in memory.
    for (const std::size_t count : {2200U, 10'000U}) {
      EXPECT_EQ(count_in_order(large_texts(count, exec).sorted()), count);
      EXPECT_EQ(count_in_order(large_texts(count, exec).sorted([](auto& a, auto& b) { return a < b; })), count);
    }
  });
}

TEST_F(budget, holds_the_top_of_large_elements) {
  expect_sort_within_budget([](const ns::executor& exec) {
    EXPECT_EQ(count_in_order(large_texts(20'000, exec).sorted().limit(1024)), 1024);
  });
}

TEST_F(budget, holds_sorts_of_structs_that_own_text) {
  expect_sort_within_budget([](const ns::executor& exec) {
    for (const std::size_t count : {120'000U, 500'000U}) EXPECT_EQ(count_in_order(sorted_structs(count, exec)), count);
  });
}

TEST_F(budget, holds_sorts_of_skewed_keys) {
  expect_sort_within_budget([](const ns::executor& exec) {
    const auto mostly_small = [](u64 x) { return x % 10 == 0 ? x : x % 3; };
    for (const std::size_t bytes : {30 * mebibyte, 96 * mebibyte}) {
      EXPECT_EQ(count_in_order(numbers(bytes, exec).map(mostly_small).sorted()), bytes / sizeof(u64));
    }
  });
}

TEST_F(budget, holds_three_sorts_at_once) {
  expect_sort_within_budget([](const ns::executor& exec) {
    // Each would fit alone.
    const std::jthread first(
        [&] { EXPECT_EQ(count_in_order(numbers(28 * mebibyte, exec).sorted()), 7 * mebibyte / 2); });
    const std::jthread second([&] { EXPECT_EQ(count_in_order(texts(150'000, exec).sorted()), 150'000); });
    EXPECT_EQ(count_in_order(sorted_structs(110'000, exec)), 110'000);
  });
}

TEST_F(budget, a_sort_in_memory_takes_twice_its_data) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
  support::in_child_process([] {
    const std::size_t before = status_bytes("VmRSS:");
    EXPECT_EQ(count_in_order(numbers(128 * mebibyte, ns::executor({.workers = 2})).sorted()), 16 * mebibyte);
    EXPECT_LT(status_bytes("VmHWM:") - before, (256 + 16) * mebibyte);
  });
}

TEST_F(budget, under_a_limit_a_sort_spills_by_default_and_results_are_refused) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizer needs more address space";
  support::in_child_process([] {
    const ns::executor exec({.workers = 1});
    set_limit(RLIMIT_AS, status_bytes("VmSize:") + (64 * mebibyte));
    const auto too_many = [&] { return numbers(96 * mebibyte, exec); };
    EXPECT_EQ(count_in_order(too_many().sorted()), 12 * mebibyte);
    const auto refused = fails_with("ulimit -v");
    EXPECT_THAT([&] { return too_many().to_vector(); }, refused);
    EXPECT_THAT([&] { return too_many().to_array(); }, refused);
    EXPECT_THAT([&] { return too_many().filter([](u64 x) { return x != 1; }).reversed().count(); }, refused);
    EXPECT_THAT([&] { return texts(500'000, exec).to_vector(); }, refused);
    EXPECT_THAT([&] { return texts(500'000, exec).to_array(); }, refused);
  });
}

}  // namespace
