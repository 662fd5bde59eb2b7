// What lies past a limit is refused by name, before memory or time is spent on it.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cmath>
#include <fstream>

#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using support::fails_with;
using testing::ElementsAre;

/// Runs `body` with 1 GiB more address space than the process has, and 10 s of CPU time, which no load can use up.
void under_caps(const std::function<void()>& body) {
  if (support::sanitized) GTEST_SKIP() << "a sanitizer maps memory of its own";
  // Each thread's stack and malloc arena would count.
  setenv("NUMASTREAM_WORKERS", "2", 1);
  setenv("MALLOC_ARENA_MAX", "1", 1);
  support::in_child_process([&] {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t bytes = (pages * sysconf(_SC_PAGESIZE)) + (rlim_t{1} << 30U);
    const rlimit memory{.rlim_cur = bytes, .rlim_max = bytes};
    const rlimit seconds{.rlim_cur = 10, .rlim_max = 10};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &memory), 0);
    ASSERT_EQ(setrlimit(RLIMIT_CPU, &seconds), 0);
    body();
    EXPECT_EQ(ns::range(0L, 101L).sum(), 5050);
  });
}

auto three() { return ns::range(0L, 3L); }

TEST(limits, a_line_without_end) {
  under_caps([] { EXPECT_THAT([] { return ns::lines("/dev/zero").count(); }, fails_with("limit of 256 MiB")); });
}

TEST(limits, windows_take_memory_for_their_elements_and_not_for_their_size) {
  under_caps([] {
    for (const std::size_t size : {std::size_t{1} << 40U, SIZE_MAX}) {
      EXPECT_THAT(three().window_fixed(size).to_vector(), ElementsAre(ElementsAre(0, 1, 2)));
      EXPECT_THAT(three().window_sliding(size).to_vector(), ElementsAre(ElementsAre(0, 1, 2)));
    }
    EXPECT_THAT([] { return three().window_fixed(0); }, fails_with("at least 1 element"));
    EXPECT_THAT([] { return three().window_sliding(0); }, fails_with("at least 1 element"));
  });
}

TEST(limits, negative_counts) {
  EXPECT_THAT([] { return three().limit(-1); }, fails_with("negative"));
  EXPECT_THAT([] { return three().limit(NAN); }, fails_with("NaN"));
  EXPECT_THAT([] { return three().skip(-1); }, fails_with("negative"));
  EXPECT_THAT([] { return three().step_by(-2); }, fails_with("negative"));
  EXPECT_THAT([] { return three().grain(-1); }, fails_with("negative"));
  EXPECT_THAT([] { return three().window_fixed(-1); }, fails_with("negative"));
  EXPECT_THAT([] { return three().window_sliding(-1L); }, fails_with("negative"));
}

TEST(limits, huge_counts_cost_nothing) {
  under_caps([] {
    EXPECT_EQ(three().limit(1e30).sum(), 3);
    EXPECT_EQ(three().skip(SIZE_MAX).sum(), 0);
    EXPECT_EQ(three().grain(SIZE_MAX).sum(), 3);
    EXPECT_EQ(three().sorted().limit(SIZE_MAX).sum(), 3);
    EXPECT_TRUE(ns::channel<long>(std::size_t{1} << 50U).push(1));
  });
}

TEST(limits, workers_and_cpus) {
  under_caps([] {
    EXPECT_LE(ns::executor({.workers = SIZE_MAX}).workers(), ns::topology::detect().cpus().size());
    EXPECT_THAT([] { ns::executor({.workers = 0}); }, fails_with("at least 1 worker"));
    EXPECT_THAT([] { ns::executor({.cpus = "0-4000000000"}); }, fails_with("CPUs below 8192"));
    for (const char* machine : {"numa:1000 core:1000 pu:1000", "100 100 100", "numa:99(memory=1GiB) pu:99"}) {
      EXPECT_THAT([&] { ns::topology::from_synthetic(machine); }, fails_with("8192 CPUs"));
    }
  });
}

TEST(limits, results_that_cannot_fit) {
  under_caps([] {
    EXPECT_THAT([] { return ns::range(0L, 1L << 62).to_array(); }, fails_with("do not fit"));
    EXPECT_THAT([] { return ns::range(0L, 1L << 62).to_vector(); }, fails_with("do not fit"));
    EXPECT_THROW((void)ns::range(0L, 1L << 30).to_array(), ns::error);
    EXPECT_THROW((void)ns::range(0L, 1L << 30).to_vector(), std::exception);
    EXPECT_THAT([] { return ns::iota(0L).to_vector(); }, fails_with("endless"));
    EXPECT_THAT([] { return ns::iota(0L).sorted().sum(); }, fails_with("endless"));
    EXPECT_THAT([] { ns::channel<long>{SIZE_MAX}; }, fails_with("does not fit"));
    EXPECT_THAT([] { return ns::concat(ns::range(0L, INT64_MAX), ns::range(0L, INT64_MAX), three()).to_array(); },
                testing::Throws<ns::error>());
  });
}

}  // namespace
