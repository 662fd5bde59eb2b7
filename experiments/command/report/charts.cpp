#include "command/report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "command/support/text.hpp"

namespace numastream::command {
namespace {

// Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for its faint yellow. Curves differ in
// their dashes too.
constexpr std::array colours{"#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#999999"};
constexpr std::array dashes{"none", "7 3", "2 2", "none", "7 3", "2 2", "none", "7 3 2 3"};
constexpr double margin = 16;
constexpr double below_title = 40;
constexpr double line_height = 20;

/// Generous, since the reader's font is not known.
double text_width(const std::string& text) { return 6.8 * static_cast<double>(text.size()); }

void add_text(figure& out, double x, double y, std::string_view text, std::string_view anchor = "start",
              std::string_view attributes = "") {
  out.shapes += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y + 4, anchor,
                            attributes, escape_html(text));
}

void add_upright_text(figure& out, double x, double y, std::string_view text) {
  add_text(out, x, y, text, "middle", fmt::format("transform=\"rotate(-90 {:.1f} {:.1f})\"", x, y));
}

void add_path(figure& out, std::string_view path, std::string_view colour, double width = 1,
              std::string_view dash = "none") {
  out.shapes += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-dasharray="{}"/>)", path,
                            colour, width, dash);
}

void add_box(figure& out, double x, double y, double width, double height, std::string_view colour,
             std::string_view tip = "") {
  out.shapes +=
      fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{}</title></rect>)", x,
                  y, width, height, colour, escape_html(tip));
}

figure titled(const std::string& title, double width) {
  figure out{title, std::max(width, (1.15 * text_width(title)) + (2 * margin)), 0, {}};
  add_text(out, margin, 18, title, "start", R"(font-weight="bold" font-size="13")");
  return out;
}

/// Maps values to pixels, over a range that is widened to round numbers.
class x_axis {
 public:
  x_axis(axis_unit unit, double least, double most, double left, double right)
      : unit_(std::move(unit)), left_(left), right_(right) {
    const double span = std::max({most - least, most / 100, 1e-9}) * unit_.scale;
    const double decade = std::pow(10, std::floor(std::log10(span / 3)));
    step_ = decade * (span / decade > 15 ? 5 : span / decade > 6 ? 2 : 1);
    first_ = std::floor(least * unit_.scale / step_);
    steps_ = std::max(std::ceil(most * unit_.scale / step_) - first_, 1.0);
  }

  double operator()(double value) const {
    return std::lerp(left_, right_, ((value * unit_.scale / step_) - first_) / steps_);
  }

  /// Grid lines from `top` to `bottom`, and the labels under them. Returns where the next line can go.
  double draw(figure& out, double top, double bottom) const {
    for (int i = 0; i <= static_cast<int>(steps_); ++i) {
      const double x = std::lerp(left_, right_, i / steps_);
      add_path(out, fmt::format("M{:.1f} {:.1f}V{:.1f}", x, top, bottom + 4), "#ddd");
      add_text(out, x, bottom + 14, fmt::format("{:g}", (first_ + i) * step_), "middle");
    }
    add_text(out, (left_ + right_) / 2, bottom + 32, unit_.title, "middle");
    return bottom + 32 + line_height + 4;
  }

 private:
  axis_unit unit_;
  double left_, right_, step_, first_, steps_;
};

figure cumulative_histogram(const std::string& title, const axis_unit& unit, double least, double most,
                            std::span<const labelled_sample> curves) {
  constexpr double left = 64;
  constexpr double bottom = 260;
  double width = 540;
  for (const labelled_sample& curve : curves) width = std::max(width, left + 44 + text_width(curve.label));
  figure out = titled(title, width);
  const x_axis x(unit, least, most, left, out.width - 24);
  const auto y = [&](double share) { return std::lerp(bottom, below_title, share); };
  out.height = x.draw(out, below_title, bottom);
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    add_path(out, fmt::format("M{} {:.1f}H{:.1f}", left - 4, y(share), out.width - 24), "#ddd");
    add_text(out, left - 8, y(share), fmt::format("{:g}", share * 100), "end");
  }
  add_upright_text(out, margin + 4, y(0.5), "Runs finished (%)");
  for (std::size_t i = 0; i < curves.size(); ++i) {
    sample times = curves[i].seconds;
    std::ranges::sort(times);
    std::string path = fmt::format("M{:.1f} {}", x(times.front()), bottom);
    for (std::size_t run = 0; run < times.size(); ++run) {
      path += fmt::format("H{:.1f}V{:.1f}", x(times[run]),
                          y(static_cast<double>(run + 1) / static_cast<double>(times.size())));
    }
    add_path(out, path + fmt::format("M{} {:.1f}h28", left, out.height), colours[i], 2, dashes[i]);
    add_text(out, left + 36, out.height, curves[i].label);
    out.height += line_height - 2;
  }
  return out;
}

std::string heat_colour(double level) {
  const auto channel = [level](double pale, double deep) { return std::lround(std::lerp(pale, deep, level)); };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(240, 8), channel(246, 69), channel(252, 134));
}

}  // namespace

std::string figure::svg(bool standalone) const {
  return fmt::format(
      R"(<svg {0}width="{1:.0f}" height="{2:.0f}" viewBox="0 0 {1:.0f} {2:.0f}" role="img" font-family="sans-serif" )"
      R"(font-size="12"><title>{3}</title><rect width="100%" height="100%" fill="#fff"/>{4}</svg>)"
      "\n",
      standalone ? R"(xmlns="http://www.w3.org/2000/svg" )" : "", width, height, escape_html(title), shapes);
}

axis_unit time_unit(const std::string& what, double longest) {
  return longest < 2 ? axis_unit{what + " (ms)", 1e3} : axis_unit{what + " (s)", 1};
}

std::vector<figure> cumulative_histograms(const std::string& title, const std::string& what,
                                          const std::vector<labelled_sample>& samples) {
  sample all;
  for (const labelled_sample& one : samples) all.insert(all.end(), one.seconds.begin(), one.seconds.end());
  std::vector<figure> figures;
  for (std::size_t first = 0; first < samples.size(); first += colours.size()) {
    const auto [least, most] = std::ranges::minmax(all);
    figures.push_back(
        cumulative_histogram(title, time_unit(what, most), least, most,
                             std::span(samples).subspan(first, std::min(colours.size(), samples.size() - first))));
  }
  return figures;
}

figure bar_chart(const std::string& title, const axis_unit& unit, const std::vector<bar>& bars,
                 const std::vector<std::string>& part_names) {
  const auto end_of = [](const bar& one) {
    return std::max(std::reduce(one.parts.begin(), one.parts.end()), one.interval ? one.interval->high : 0);
  };
  double left = 0;
  double most = 0;
  for (const bar& one : bars) {
    left = std::max(left, margin + text_width(one.label) + 8);
    most = std::max(most, end_of(one));
  }
  figure out = titled(title, std::max(left + 360, 540.0));
  const x_axis x(unit, 0, most, left, out.width - 76);
  out.height = x.draw(out, below_title, below_title + (line_height * static_cast<double>(bars.size())));
  double y = below_title + (line_height / 2);
  for (const bar& one : bars) {
    add_text(out, left - 8, y, one.label, "end");
    double start = 0;
    for (std::size_t part = 0; part < one.parts.size(); start += one.parts[part++]) {
      add_box(out, x(start), y - 7, x(start + one.parts[part]) - x(start), 14, colours[one.interval ? 4 : part],
              one.text);
    }
    if (one.interval) {
      add_path(out, fmt::format("M{:.1f} {:.1f}v8v-4H{:.1f}v4v-8", x(one.interval->low), y - 4, x(one.interval->high)),
               "#000");
    }
    add_text(out, x(end_of(one)) + 6, y, one.text);
    y += line_height;
  }
  for (std::size_t part = 0; part < part_names.size(); ++part) {
    const double at = left + (110 * static_cast<double>(part));
    add_box(out, at, out.height - 6, 12, 12, colours[part], part_names[part]);
    add_text(out, at + 18, out.height, part_names[part]);
  }
  out.height += part_names.empty() ? -8 : margin;
  return out;
}

figure heat_map(const heat_map_data& data) {
  constexpr double left = 60;
  constexpr double top = 76;
  const std::size_t columns = data.memory_nodes.size();
  const double side = std::clamp(220 / static_cast<double>(columns), 38.0, 100.0);
  const double width = side * static_cast<double>(columns);
  const double height = side * static_cast<double>(data.row_nodes.size());
  double most = 1e-300;
  for (const std::optional<double> cell : data.cells) most = std::max(most, cell.value_or(0));

  figure out = titled(data.title, left + std::max(width, text_width(data.unit)) + margin);
  add_text(out, left + (width / 2), 44, "Memory node", "middle");
  add_upright_text(out, margin + 4, top + (height / 2), data.row_title);
  for (std::size_t i = 0; i < data.cells.size(); ++i) {
    const std::size_t row = i / columns;
    const std::size_t column = i % columns;
    const double x = left + (side * static_cast<double>(column));
    const double y = top + (side * static_cast<double>(row));
    if (row == 0) add_text(out, x + (side / 2), top - 12, std::to_string(data.memory_nodes[column]), "middle");
    if (column == 0) add_text(out, left - 8, y + (side / 2), std::to_string(data.row_nodes[row]), "end");
    const std::optional<double> cell = data.cells[i];
    const std::string text = !cell                      ? no_value
                             : *cell < 10 && *cell != 0 ? fmt::format("{:.2f}", *cell)
                                                        : format_digits(*cell);
    add_box(out, x, y, side - 1, side - 1, cell ? heat_colour(*cell / most) : "#ddd", text + " " + data.unit);
    add_text(out, x + (side / 2), y + (side / 2), text, "middle", cell > 0.62 * most ? R"(fill="#fff")" : "");
  }
  add_text(out, left, top + height + 14, data.unit);
  out.height = top + height + 14 + margin;
  return out;
}

}  // namespace numastream::command
