// Logistic regression as H2O does it: the data stays where it was placed, and each of Newton's steps is one map and
// reduce over its rows. The data is drawn from known coefficients, and the fit is printed beside them.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numastream/numastream.hpp>
#include <span>

namespace ns = numastream;

namespace {

constexpr std::size_t samples = 500'000;
constexpr std::size_t terms = 4;  // A row is a constant 1, three features, and the label.
constexpr std::size_t width = terms + 1;

using vector = std::array<double, terms>;
constexpr vector truth{-0.5, 2.0, -1.0, 0.25};

double probability(const vector& coefficients, std::span<const double> row) {
  double score = 0;
  for (std::size_t i = 0; i < terms; ++i) score += coefficients[i] * row[i];
  return 1 / (1 + std::exp(-score));
}

/// A number in [0, 1) that depends on `seed` alone, so that any worker can make any cell.
double uniform(std::uint64_t seed) {
  for (int round = 0; round < 3; ++round) seed = (seed ^ (seed >> 31U)) * 0x9e3779b97f4a7c15U;
  return static_cast<double>(seed >> 11U) * 0x1p-53;
}

ns::placed_array<double> draw_samples() {
  auto cells = ns::range(std::size_t{0}, samples * width).map(uniform).to_array();
  ns::rows(cells, width).for_each([](std::span<double> row) {
    row[0] = 1;
    for (std::size_t i = 1; i < terms; ++i) row[i] = (4 * row[i]) - 2;
    row[terms] = row[terms] < probability(truth, row) ? 1 : 0;
  });
  return cells;
}

/// The linear system of one step: the Hessian, with the gradient as a last column.
using equations = std::array<std::array<double, width>, terms>;

equations gather(const ns::placed_array<double>& cells, const vector& coefficients) {
  const auto add_row = [&](equations& sums, std::span<const double> row) {
    const double p = probability(coefficients, row);
    for (std::size_t i = 0; i < terms; ++i) {
      for (std::size_t j = 0; j < terms; ++j) sums[i][j] += p * (1 - p) * row[i] * row[j];
      sums[i][terms] += (row[terms] - p) * row[i];
    }
  };
  const auto merge = [](equations& sums, const equations& more) {
    for (std::size_t i = 0; i < terms; ++i) {
      for (std::size_t j = 0; j < width; ++j) sums[i][j] += more[i][j];
    }
  };
  return ns::rows(cells, width).reduce(equations{}, add_row, merge);
}

/// Gauss-Jordan elimination. The Hessian is positive definite, so it needs no pivoting.
vector solve(equations system) {
  for (std::size_t pivot = 0; pivot < terms; ++pivot) {
    for (std::size_t i = 0; i < terms; ++i) {
      const double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
      for (std::size_t j = 0; j < width; ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  vector solution{};
  for (std::size_t i = 0; i < terms; ++i) solution[i] = system[i][terms] / system[i][i];
  return solution;
}

}  // namespace

int main() {
  const ns::placed_array<double> cells = draw_samples();
  vector fit{};
  for (double change = 1; change > 1e-9;) {
    const vector step = solve(gather(cells, fit));
    change = 0;
    for (std::size_t i = 0; i < terms; ++i) {
      fit[i] += step[i];
      change += std::abs(step[i]);
    }
  }
  for (std::size_t i = 0; i < terms; ++i) std::printf("true %5.2f  fitted %.17g\n", truth[i], fit[i]);
}
