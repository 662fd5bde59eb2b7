#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command/support/statistics.hpp"

namespace numastream::command {

/// A drawing in SVG.
struct figure {
  std::string title;
  double width = 0;
  double height = 0;
  std::string shapes;

  /// An element for a page, or with `standalone` a file of its own.
  [[nodiscard]] std::string svg(bool standalone = false) const;
};

/// An axis's title, and how many of its unit make one of the data's.
struct axis_unit {
  std::string title;
  double scale = 1;
};

/// Milliseconds or seconds, whichever suits times up to `longest`.
axis_unit time_unit(const std::string& what, double longest);

struct labelled_sample {
  std::string label;
  sample seconds;
};

/// The share of runs that finished within each time. There is a figure for every eight curves, all on one scale.
std::vector<figure> cumulative_histograms(const std::string& title, const std::string& what,
                                          const std::vector<labelled_sample>& samples);

struct bar {
  std::string label;
  std::vector<double> parts;  ///< Stacked from the left.
  std::string text;           ///< Written after the bar.
  std::optional<estimate> interval = std::nullopt;
};

figure bar_chart(const std::string& title, const axis_unit& unit, const std::vector<bar>& bars,
                 const std::vector<std::string>& part_names = {});

struct heat_map_data {
  std::string title;
  std::string unit;
  std::string row_title;
  std::vector<int> row_nodes;
  std::vector<int> memory_nodes;
  std::vector<std::optional<double>> cells;  ///< Row by row.
};

figure heat_map(const heat_map_data& data);

}  // namespace numastream::command
