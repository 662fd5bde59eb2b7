#include "command/support/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace numastream::command {
namespace {

double quantile_in_place(sample& values, double fraction) {
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), position - std::floor(position));
}

/// The regularised incomplete beta function, by its hypergeometric series on the side where that converges quickly.
double incomplete_beta(double x, double a, double b) {
  if (x <= 0) return 0;
  if (x > (a + 1) / (a + b + 2)) return 1 - incomplete_beta(1 - x, b, a);
  double sum = 0;
  for (double term = 1, n = 0; term > sum * 1e-16; ++n) {
    sum += term;
    term *= x * (a + b + n) / (a + 1 + n);
  }
  const double log_beta = std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
  return sum * std::exp((a * std::log(x)) + (b * std::log1p(-x)) - log_beta) / a;
}

double squares_about_mean(const sample& values) {
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [mean](double sum, double x) { return sum + ((x - mean) * (x - mean)); });
}

}  // namespace

double quantile(sample values, double fraction) { return quantile_in_place(values, fraction); }

estimate estimate_median(const sample& values) {
  std::mt19937_64 random(values.size());
  sample medians(2000);
  sample drawn(values.size());
  for (double& one : medians) {
    std::ranges::generate(drawn, [&] { return values[random() % values.size()]; });
    one = quantile_in_place(drawn, 0.5);
  }
  return {median(values), quantile(medians, 0.025), quantile(medians, 0.975)};
}

double anova_p_value(std::span<const sample> groups) {
  sample all;
  double within = 0;
  for (const sample& group : groups) {
    all.insert(all.end(), group.begin(), group.end());
    within += squares_about_mean(group);
  }
  if (groups.size() < 2 || all.size() == groups.size() || std::ranges::min(all) == std::ranges::max(all)) return 1;
  return incomplete_beta(within / squares_about_mean(all), static_cast<double>(all.size() - groups.size()) / 2,
                         static_cast<double>(groups.size() - 1) / 2);
}

bool clearly_slower(const estimate& slow, const estimate& fast) {
  return slow.low > fast.high && slow.median >= 1.02 * fast.median;
}

ranking rank(std::span<const sample> times) {
  ranking result;
  std::vector<sample> logarithms(times.begin(), times.end());
  for (std::size_t i = 0; i < times.size(); ++i) {
    result.places.push_back({.index = i, .time = estimate_median(times[i])});
    for (double& time : logarithms[i]) time = std::log(std::max(time, 1e-9));
  }
  std::ranges::sort(result.places, {},
                    [](const ranking::place& place) { return std::pair(place.time.median, place.index); });
  result.p_value = anova_p_value(logarithms);
  for (ranking::place& place : result.places) {
    place.tied_with_first = result.p_value >= 0.001 || !clearly_slower(place.time, result.places.front().time);
    result.significant |= !place.tied_with_first;
  }
  return result;
}

}  // namespace numastream::command
