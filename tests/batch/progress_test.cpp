#include <gmock/gmock.h>

#include <filesystem>
#include <thread>

#include "files/files.hpp"
#include "support/executors.hpp"

namespace {

using namespace std::chrono_literals;

class progress : public with_files {
 protected:
  auto recorder() {
    reports.clear();
    return [this](const ns::progress_report& report) {
      EXPECT_FALSE(inside.exchange(true)) << "two reports at once";
      std::this_thread::sleep_for(2ms);
      reports.push_back(report);
      inside = false;
    };
  }

  void expect_rise_to(std::uint64_t done, std::optional<std::uint64_t> total, ns::progress_unit unit) const {
    ASSERT_GE(reports.size(), 2);
    EXPECT_EQ(reports.front().done, 0);
    EXPECT_EQ(reports.back().done, done);
    EXPECT_TRUE(std::ranges::is_sorted(reports, {}, &ns::progress_report::done));
    for (const ns::progress_report& each : reports) EXPECT_TRUE(each.total == total && each.unit == unit);
  }

  std::atomic<bool> inside = false;
  std::vector<ns::progress_report> reports;
};

TEST_F(progress, rises_to_the_total_while_the_run_works) {
  ns::range(0, 400).on(support::simulated(8)).progress(recorder()).for_each([](int) {
    std::this_thread::sleep_for(6ms);
  });
  expect_rise_to(400, 400, ns::progress_unit::elements);
  EXPECT_GT(reports.size(), 3);
}

TEST_F(progress, counts_the_stored_bytes_of_text_files) {
  const strings text(50'000, "some line");
  for (const char* name : {"a.txt", "b.gz", "c.gz"}) save_lines(text, path(name));
  for (const strings& names : {strings{"a.txt"}, strings{"b.gz"}, strings{"a.txt", "b.gz", "c.gz"}}) {
    strings paths;
    std::uint64_t bytes = 0;
    for (const std::string& name : names) bytes += std::filesystem::file_size(paths.emplace_back(path(name)));
    EXPECT_EQ(ns::lines(paths).progress(recorder()).count(), names.size() * text.size());
    expect_rise_to(bytes, bytes, ns::progress_unit::bytes);
    EXPECT_EQ(ns::numbered_lines(paths).progress(recorder()).count(), names.size() * text.size());
    expect_rise_to(bytes, bytes, ns::progress_unit::bytes);
  }
}

TEST_F(progress, has_no_total_for_a_source_of_unknown_length) {
  EXPECT_EQ(
      ns::iterate(0, [](int i) { return i < 1000; }, [](int i) { return i + 1; }).progress(recorder()).count(), 1000);
  expect_rise_to(1000, std::nullopt, ns::progress_unit::elements);
  ns::channel<int> queue(10);
  for (int i = 0; i < 10; ++i) queue.push(i);
  queue.close();
  EXPECT_EQ(ns::from(queue).progress(recorder()).count(), 10);
  expect_rise_to(10, std::nullopt, ns::progress_unit::elements);
}

TEST_F(progress, a_barrier_starts_a_new_phase) {
  EXPECT_EQ(ns::range(0, 1000).progress(recorder()).filter([](int i) { return i < 10; }).sorted().count(), 10);
  EXPECT_TRUE(reports.front().phase == 1 && reports.front().total == 1000);
  EXPECT_TRUE(reports.back().phase == 2 && reports.back().total == 10 && reports.back().done == 10);
}

TEST_F(progress, what_the_callback_throws_fails_the_run) {
  const auto refuse = [](const ns::progress_report& report) { report.done > 0 ? throw std::logic_error("") : void(); };
  EXPECT_THROW(static_cast<void>(ns::iota(0L).progress(refuse).count()), std::logic_error);
}

TEST_F(progress, the_line_shows_the_rate_and_the_time_remaining) {
  EXPECT_EQ(to_string(ns::progress_report{
                .done = 250'000'000, .total = 1'000'000'000, .unit = ns::progress_unit::bytes, .seconds = 25}),
            "[#####---------------] 25%  250.0 MB  10.0 MB/s  0:01:15 left");
  EXPECT_EQ(to_string(ns::progress_report{.done = 1500, .phase = 2, .seconds = 3}), "phase 2 1.5k  500/s");
}

}  // namespace
