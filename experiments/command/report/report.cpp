#include "command/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "command/support/text.hpp"

namespace numastream::command {
namespace {

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 1160px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.45em; line-height: 1.35; margin-bottom: .4em; }
h1, p, li { overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin: 2em 0 .2em; border-top: 1px solid #ddd; padding-top: 1em; }
p { color: #444; margin: .2em 0 1em; }
pre { background: #f3f5f7; padding: .7em 1em; overflow-x: auto; }
svg { max-width: 100%; height: auto; vertical-align: top; margin: 0 12px 12px 0; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; text-align: left; border-bottom: 1px solid #e5e5e5; }
.number { text-align: right; white-space: nowrap; }
</style>
)";

std::string element(std::string_view tag, std::string_view text, std::string_view attributes = "") {
  return text.empty() && tag != "td" ? "" : fmt::format("<{0}{1}>{2}</{0}>\n", tag, attributes, escape_html(text));
}

std::string html_of(const table& data) {
  if (data.rows.empty()) return "";
  std::string html = "<div class=\"table\"><table>\n";
  const auto add_row = [&](std::string_view tag, const std::vector<std::string>& cells) {
    html += "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i)
      html += element(tag, cells[i], i < data.text_columns ? "" : " class=\"number\"");
    html += "</tr>\n";
  };
  add_row("th", data.headers);
  for (const auto& row : data.rows) add_row("td", row);
  return html + "</table></div>\n";
}

}  // namespace

std::string table::to_text() const {
  std::vector<std::vector<std::string>> lines = rows;
  lines.insert(lines.begin(), headers);
  std::vector<std::size_t> widths(headers.size());
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      text += fmt::format(fmt::runtime(i < text_columns ? "{:<{}}  " : "{:>{}}  "), one_line(cells[i]), widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string report::to_text() const {
  std::string text;
  for (const section& part : sections) {
    if (part.on_terminal && !part.details.rows.empty())
      text += fmt::format("{}\n{}\n", one_line(part.title), part.details.to_text());
  }
  text += one_line(finding) + '\n';
  for (const std::string& command : commands) text += fmt::format("  {}\n", one_line(command));
  for (const std::string& note : notes) text += one_line(note) + '\n';
  return text;
}

std::string report::to_html() const {
  std::string html = std::string(page_head) + element("title", title) + element("h1", finding) + element("p", title);
  if (!commands.empty()) {
    html += "<pre>";
    for (const std::string& command : commands) html += escape_html(command) + '\n';
    html += "</pre>\n";
  }
  html += "<ul>\n";
  for (const std::string& note : notes) html += element("li", note);
  html += "</ul>\n";
  for (const section& part : sections) {
    if (part.figures.empty() && part.details.rows.empty()) continue;
    html += element("h2", part.title) + element("p", part.caption);
    for (const figure& drawing : part.figures) html += drawing.svg();
    html += html_of(part.details);
  }
  return html + "</html>\n";
}

}  // namespace numastream::command
