// The lowest, mean and highest temperature of each weather station, from lines such as `Hamburg;-12.3`.
//
//   example_stations FILE...      plain, .gz or .zst files, or - for standard input

#include <cstdio>
#include <numastream/numastream.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ns = numastream;

namespace {

struct reading {
  std::string_view station;  // Points into the file's buffer. grouping_by copies it once for each new station.
  int tenths;
};

[[noreturn]] void refuse(std::string_view line) {
  throw std::runtime_error("expected a line such as Hamburg;-12.3, but found: " + std::string(line.substr(0, 80)));
}

/// Reads `-99.9` to `99.9` from the end of the line. It has no branch on the sign or the number of digits,
/// which the processor could not predict.
inline reading parse(std::string_view line) {
  if (line.size() < 5) refuse(line);
  const auto digit = [&](std::size_t back) { return static_cast<unsigned>(line[line.size() - back] - '0'); };
  const unsigned has_tens = digit(4) < 10 ? 1 : 0;
  const std::size_t digits_start = line.size() - 3 - has_tens;
  const int negative = line[digits_start - 1] == '-' ? 1 : 0;
  const std::size_t separator = digits_start - 1 - static_cast<std::size_t>(negative);
  if (digit(1) > 9 || digit(3) > 9 || line[line.size() - 2] != '.' || separator >= line.size() ||
      line[separator] != ';') {
    refuse(line);
  }
  const auto magnitude = static_cast<int>(has_tens * digit(4) * 100 + digit(3) * 10 + digit(1));
  return {.station = line.substr(0, separator), .tenths = magnitude * (1 - 2 * negative)};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: example_stations FILE...");
  const auto stations = ns::lines(std::vector<std::string>(argv + 1, argv + argc))
                            .filter([](std::string_view line) { return !line.empty(); })
                            .map([](std::string_view line) { return parse(line); })
                            .collect(ns::grouping_by(&reading::station, ns::summarizing(&reading::tenths)));

  for (const auto& [name, tenths] :
       ns::from(stations).sorted_by([](const auto& entry) { return entry.first; }).to_vector()) {
    std::printf("%s;%.1f;%.2f;%.1f\n", name.c_str(), *tenths.min() / 10.0, *tenths.average() / 10,
                *tenths.max() / 10.0);
  }
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
