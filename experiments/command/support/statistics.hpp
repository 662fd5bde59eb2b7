#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace numastream::command {

using sample = std::vector<double>;

/// Interpolates linearly between the sorted values, which must not be empty.
double quantile(sample values, double fraction);
inline double median(const sample& values) { return quantile(values, 0.5); }

/// A median and its 95% confidence interval.
struct estimate {
  double median = 0;
  double low = 0;
  double high = 0;
};

/// The percentile bootstrap, seeded: the same sample gives the same interval.
estimate estimate_median(const sample& values);

/// One-way analysis of variance: the chance that groups drawn from one normal distribution lie this far apart.
double anova_p_value(std::span<const sample> groups);

/// True if the intervals are disjoint and the medians at least 2% apart.
bool clearly_slower(const estimate& slow, const estimate& fast);

/// Samples of positive times, from fastest to slowest.
struct ranking {
  struct place {
    std::size_t index = 0;  ///< Among the samples given.
    estimate time;
    bool tied_with_first = true;
  };

  std::vector<place> places;
  double p_value = 1;
  bool significant = false;  ///< Some sample is not tied with the first.
};

/// Among dozens of equal settings, some pair of intervals is disjoint by chance. So all are tied unless the logarithms
/// of the times also pass one test of them all together, at p < 0.001.
ranking rank(std::span<const sample> times);

}  // namespace numastream::command
