// In a cgroup that is smaller than its data, a job spills or gets an error, and is never killed.
#include <thread>

#include "numa/guest.hpp"
#include "support/child_process.hpp"
#include "support/throws.hpp"

namespace {

using namespace guest;

struct record {
  int number;
  std::string text;
};

constexpr int size = 48'000;  // Half as much again as the cgroup allows.

auto records(const ns::executor& exec = ns::executor({.workers = 2})) {
  return ns::range(0, size).on(exec).map([](int x) { return record{x * 7919 % size, std::string(2000, 'a')}; });
}

void in_small_cgroup(const char* name, const std::function<void()>& job) {
  support::in_child_process([&] {
    enter_cgroup(name, {{"memory.max", "64M"}});
    job();
  });
}

auto size_of_group() { return ns::collecting_and_then(ns::to<std::vector>(), std::ranges::size); }

TEST(two_cgroup, what_can_spill_does) {
  in_small_cgroup("spills", [] {
    EXPECT_EQ(records().sorted_by(&record::number).skip(size - 1).find_first()->number, size - 1);
    const auto key = [](const record& each) { return each.number % 1000; };
    EXPECT_EQ(records().collect(ns::grouping_by(key, size_of_group())).at(0), size / 1000);
    const auto text = [](const record& each) { return each.text + std::to_string(each.number); };
    EXPECT_EQ(records().map(text).distinct().count(), size);
  });
}

TEST(two_cgroup, sorts_at_once_share_it) {
  in_small_cgroup("shared", [] {
    const auto sort = [] { EXPECT_EQ(records().limit(size / 2).sorted_by(&record::number).count(), size / 2); };
    const std::array<std::jthread, 3> sorts{std::jthread(sort), std::jthread(sort), std::jthread(sort)};
  });
}

TEST(two_cgroup, a_result_that_does_not_fit_is_an_error) {
  in_small_cgroup("refuses", [] {
    const auto refused = support::fails_with("the cgroup's limit");
    const auto mostly_one = [](const record& each) { return each.number % 10 == 0 ? each.number : 0; };
    EXPECT_THAT([] { return records().to_vector(); }, refused);
    EXPECT_THAT([] { return records().collect(ns::to<std::vector>()); }, refused);
    EXPECT_THAT([] { return records().map(&record::text).collect(ns::to<std::multiset>()); }, refused);
    EXPECT_THAT([] { return records().map(&record::text).collect(ns::joining()); }, refused);
    EXPECT_THAT([] { return records().collect(ns::grouping_by(&record::number)); }, refused);
    EXPECT_THAT([&] { return records().collect(ns::grouping_by(mostly_one, size_of_group())); }, refused);
  });
}

TEST(two_cgroup, spilling_to_a_tmpfs_is_an_error) {
  in_small_cgroup("tmpfs", [] {
    const ns::executor exec({.workers = 2, .spill_folder = "/dev/shm"});
    EXPECT_THAT([&] { return records(exec).sorted_by(&record::number).count(); },
                support::fails_with("the cgroup's limit"));
  });
}

}  // namespace
