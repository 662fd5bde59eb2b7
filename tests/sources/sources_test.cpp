#include <gmock/gmock.h>

#include <sstream>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/sanitizers.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using support::fails_with;
using testing::ElementsAre;

TEST(integers, reach_the_ends_of_their_types) {
  EXPECT_EQ(ns::range_closed(INT64_MAX - 2, INT64_MAX).count(), 3);
  EXPECT_EQ(ns::range_closed(INT64_MIN, INT64_MIN + 1).max(), INT64_MIN + 1);
  EXPECT_EQ(ns::range_closed(std::int8_t{-128}, std::int8_t{127}).sum(), -128);
  EXPECT_EQ(ns::range(5, 2).count(), 0);
  EXPECT_EQ(ns::range(0U, -1).count(), 0);
  EXPECT_THAT([] { return ns::range(-1, std::size_t{3}); }, fails_with("unsigned"));
  EXPECT_THAT([] { return ns::range_closed(INT64_MIN, INT64_MAX); }, fails_with("at most"));
  EXPECT_EQ(ns::iota(std::uint8_t{250}).limit(6).max(), 255);
  EXPECT_THAT([] { return ns::iota(std::uint8_t{250}).limit(7).max(); }, fails_with("iota"));
  EXPECT_THAT([] { return ns::iota(0).sorted().count(); }, fails_with("endless"));
  EXPECT_THAT([] { return ns::iota(0).reversed().count(); }, fails_with("endless"));
}

TEST(from, owns_a_temporary_and_never_empties_what_it_borrows) {
  auto stream = ns::from(std::vector<std::string>{"a", "b"});
  EXPECT_THAT(stream.to_vector(), ElementsAre("a", "b"));
  std::vector<std::string> words{"a", "b"};
  EXPECT_THAT(ns::from(std::span(words)).to_vector(), ElementsAre("a", "b"));
  EXPECT_THAT(ns::from(words | std::views::filter([](auto&) { return true; })).to_vector(), ElementsAre("a", "b"));
  EXPECT_THAT(words, ElementsAre("a", "b"));
  EXPECT_EQ(ns::from({1, 2, 3}).sum(), 6);
  EXPECT_EQ(ns::of("a", "b", "a").distinct().count(), 2);
  EXPECT_EQ(ns::of(1, 1, 2).distinct().count(), 2);
}

TEST(from, takes_no_more_from_an_input_range_than_a_limit_needs) {
  std::istringstream text("1 2 3 4");
  EXPECT_EQ(ns::from(std::views::istream<int>(text)).limit(2).sum(), 3);
  EXPECT_EQ(ns::from(std::views::istream<int>(text)).sum(), 7);
}

TEST(rows, must_be_whole) {
  const std::vector<int> cells(7);
  EXPECT_THAT([&] { return ns::rows(cells, 2); }, fails_with("7 elements"));
  EXPECT_THAT([&] { return ns::rows(cells, 0); }, fails_with("width 0"));
}

// The integers of [from, to), split and estimated as badly as the test likes.
struct awkward {
  using value_type = int;
  int from;
  int to;
  int prefix_percent;  // Negative never splits.
  std::optional<std::size_t> estimate;

  std::optional<awkward> try_split() {
    if (prefix_percent < 0) return std::nullopt;
    awkward prefix = *this;
    from = prefix.to = from + ((to - from) * prefix_percent / 100);
    return prefix;
  }
  bool try_advance(const std::function<void(int)>& action) {
    if (from == to) return false;
    action(from++);
    return true;
  }
  void for_each_remaining(const std::function<void(int)>& action) {
    while (try_advance(action)) {
    }
  }
  [[nodiscard]] std::size_t estimate_size() const { return estimate.value_or(to - from); }
  [[nodiscard]] int home() const { return from % 5; }
};

TEST(spliterator, may_split_unevenly_or_never_and_estimate_wrongly) {
  const int size = support::sanitized ? 1000 : 20'000;
  const std::vector<int> expected = ns::range(0, size).to_vector();
  const ns::executor exec = support::simulated(4, ns::stealing::none);
  for (const int percent : {-1, 0, 1, 50, 100}) {
    for (const std::optional<std::size_t> estimate : {std::optional<std::size_t>(), {0}, {SIZE_MAX}, {1UL << 40U}}) {
      EXPECT_EQ(ns::from(awkward{0, size, percent, estimate}).on(exec).to_vector(), expected);
      EXPECT_EQ(ns::from(awkward{0, size, percent, estimate}).on(exec).skip(3).limit(2).sum(), 7);
    }
  }
  EXPECT_EQ(ns::from(awkward{0, INT_MAX, -1, {}}).find_first(), 0);
}

TEST(spliterator, runs_at_home) {
  struct on_node_2 : awkward {
    std::optional<on_node_2> try_split() { return on_node_2{*awkward::try_split()}; }
    [[nodiscard]] static int home() { return 2; }
  };
  ns::locality_report report;
  const ns::executor exec = support::simulated(8, ns::stealing::none);
  EXPECT_EQ(ns::from(on_node_2{{0, 5000, 50, {}}}).on(exec).measure(report).count(), 5000);
  for (const auto& worker : report.workers()) EXPECT_TRUE(worker.node == 2 || worker.blocks == 0) << report;
  EXPECT_EQ(report.unknown_bytes(), 5000 * sizeof(int));
}

}  // namespace
