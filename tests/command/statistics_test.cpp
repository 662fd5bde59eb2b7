#include "command/support/statistics.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/sanitizers.hpp"

namespace {

using namespace numastream::command;

std::vector<sample> noisy_times(std::size_t settings, std::size_t runs, std::mt19937& random) {
  std::lognormal_distribution<double> noise(0, 0.1);
  std::vector<sample> times(settings, sample(runs));
  // One run in twenty is held up, as on a busy machine.
  for (sample& one : times) std::ranges::generate(one, [&] { return noise(random) * (random() % 20 == 0 ? 1.6 : 1); });
  return times;
}

TEST(statistics, quantiles_interpolate_between_sorted_values) {
  EXPECT_EQ(median({7}), 7);
  EXPECT_EQ(median({9, 1, 4}), 4);
  EXPECT_EQ(median({9, 1, 4, 2}), 3);
  EXPECT_EQ(quantile({40, 10, 30, 20}, 0), 10);
  EXPECT_EQ(quantile({40, 10, 30, 20}, 0.25), 17.5);
  EXPECT_EQ(quantile({40, 10, 30, 20}, 1), 40);
}

TEST(statistics, the_bootstrap_interval_matches_the_binomial_one) {
  sample values(101);
  std::iota(values.begin(), values.end(), 1);
  // The resampled median is at most k when Binomial(101, k / 101) reaches 51. That has chance 2.5% near 41, 97.5%
  // near 61.
  const estimate found = estimate_median(values);
  EXPECT_EQ(found.median, 51);
  EXPECT_NEAR(found.low, 41, 1);
  EXPECT_NEAR(found.high, 61, 1);
}

TEST(statistics, the_bootstrap_interval_usually_holds_the_true_median) {
  if (support::sanitized) GTEST_SKIP() << "too slow";
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.5);
  int held = 0;
  for (int i = 0; i < 300; ++i) {
    sample values(15);
    std::ranges::generate(values, [&] { return noise(random); });
    const estimate found = estimate_median(values);
    held += found.low <= 1 && 1 <= found.high ? 1 : 0;
  }
  EXPECT_NEAR(held / 300.0, 0.94, 0.045);
}

TEST(statistics, anova_matches_closed_forms) {
  // Three groups: p = (within / total)^((N - 3) / 2). Here within = 68 and total = 152.
  const std::vector<sample> three{{6, 8, 4, 5, 3, 4}, {8, 12, 9, 11, 6, 8}, {13, 9, 11, 8, 7, 12}};
  EXPECT_NEAR(anova_p_value(three), std::pow(68.0 / 152, 7.5), 1e-12);
  // Two groups of two: Student's t with two degrees of freedom, so p = 1 - t / sqrt(2 + t^2).
  for (const double gap : {0.1, 1.0, 30.0}) {
    const double t = gap / std::sqrt(2.0);
    EXPECT_NEAR(anova_p_value(std::vector<sample>{{0, 2}, {gap, gap + 2}}), 1 - (t / std::sqrt(2 + (t * t))), 1e-12);
  }
}

TEST(statistics, too_little_evidence_is_never_significant) {
  EXPECT_FALSE(rank({}).significant);
  EXPECT_FALSE(rank(std::vector<sample>{{1, 2, 3}}).significant);
  EXPECT_FALSE(rank(std::vector<sample>{{1}, {100}}).significant);
  EXPECT_FALSE(rank(std::vector<sample>{{3, 3, 3}, {3, 3, 3}}).significant);
  EXPECT_FALSE(rank(std::vector<sample>{{100, 100, 100}, {101, 101, 101}}).significant);
  EXPECT_TRUE(rank(std::vector<sample>{{100, 100, 100}, {103, 103, 103}}).significant);
}

TEST(statistics, many_equal_settings_tie_and_a_planted_one_wins) {
  if (support::sanitized) GTEST_SKIP() << "too slow";
  std::mt19937 random(2);
  int false_alarms = 0;
  for (std::size_t planted = 0; planted < 54; ++planted) {
    std::vector<sample> times = noisy_times(54, 5, random);
    false_alarms += rank(times).significant ? 1 : 0;
    for (double& time : times[planted]) time /= 2.5;
    const ranking order = rank(times);
    EXPECT_TRUE(order.significant);
    EXPECT_EQ(order.places[0].index, planted);
  }
  EXPECT_LE(false_alarms, 1);
}

}  // namespace
