#include "command/support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>

#include "numastream/error.hpp"

namespace numastream::command {
namespace {

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char& c : text) result += c == from ? to : std::string_view(&c, 1);
  return result;
}

}  // namespace

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const bool power = text.starts_with("2^");
  const char* const end = text.data() + text.size();
  std::uint64_t count = 0;
  const auto [stop, failure] = std::from_chars(text.data() + (power ? 2 : 0), end, count);
  if (failure == std::errc{} && stop == end && (!power || count < 64)) {
    if (power) count = std::uint64_t{1} << count;
    if (count >= least && count <= most) return count;
  }
  throw error(fmt::format("\"{}\" is not a whole number from {} to {}", text, least, format_count(most)));
}

std::string format_count(std::uint64_t count) {
  return count >= 65536 && std::has_single_bit(count) ? fmt::format("2^{}", std::countr_zero(count))
                                                      : std::to_string(count);
}

std::string format_digits(double value) {
  const int decimals = value == 0 ? 0 : 2 - static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005)));
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

std::string format_seconds(double seconds) {
  return seconds < 0.9995 ? format_digits(seconds * 1e3) + " ms" : format_digits(seconds) + " s";
}

std::string format_interval(const estimate& seconds) {
  return format_seconds(seconds.low) + " to " + format_seconds(seconds.high);
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return format_digits(bytes) + " " + units[unit];
}

std::string format_share(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", *share * 100) : no_value;
}

std::string plural(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_words(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=.,/:@%^").find(static_cast<char>(c)) != std::string_view::npos;
  };
  std::vector<std::string> quoted = words;
  for (std::string& word : quoted) {
    if (word.empty() || !std::ranges::all_of(word, is_plain)) word = fmt::format("'{}'", replaced(word, '\'', "'\\''"));
  }
  return fmt::to_string(fmt::join(quoted, " "));
}

std::string one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return line;
}

std::string escape_html(std::string_view text) {
  return replaced(replaced(replaced(replaced(one_line(text), '&', "&amp;"), '<', "&lt;"), '>', "&gt;"), '"', "&quot;");
}

std::string csv_line(const std::vector<std::string>& fields) {
  std::vector<std::string> cells = fields;
  for (std::string& cell : cells) {
    cell = one_line(cell);
    if (!cell.empty() && cell.find_first_of("=+-@") <= cell.find_first_not_of(' ')) cell.insert(0, 1, '\'');
    if (cell.find_first_of(",;\"") != std::string::npos) cell = fmt::format("\"{}\"", replaced(cell, '"', "\"\""));
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace numastream::command
