// Writes the input of a file job into the working folder.
//
//   suite_files scan|stations
#include <cstdio>
#include <numastream/numastream.hpp>

#include "jobs.hpp"

namespace {

namespace ns = numastream;
using namespace suite;

// From 3 to 15 letters, and different for each number below 676.
std::string station_name(u64 number) {
  std::string name{static_cast<char>('A' + (number % 26)), static_cast<char>('a' + (number / 26))};
  const u64 length = 3 + (mix(number) % 7) + (mix(~number) % 7);
  while (name.size() < length) name += static_cast<char>('a' + (mix((number * 16) + name.size()) % 26));
  return name;
}

void write_stations() {
  constexpr u64 stations = 413;
  const std::vector<std::string> names = ns::range(0U, stations).map(station_name).to_vector();
  const auto line = [&](u64 i) {
    const u64 x = mix(i);
    const u64 station = (x >> 32U) % stations;
    // Two dice around the station's own mean.
    const long tenths = static_cast<long>((mix(station) % 350) + (x % 256) + ((x >> 8U) % 256)) - 305;
    const long size = std::abs(tenths);
    return names[station] + (tenths < 0 ? ";-" : ";") + std::to_string(size / 10) + '.' + std::to_string(size % 10);
  };
  ns::range(0U, scaled(50'000'000)).map(line).write_lines("stations.txt");
}

void write_scan() {
  const auto values = [] { return ns::range(0U, scaled(u64{1} << 27U)).map([](u64 i) { return mix(i); }); };
  values().write_stored("scan.nsc");
  values().write_raw("scan.raw");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string job = argc == 2 ? argv[1] : "";
  if (job != "scan" && job != "stations") throw ns::error("usage: suite_files scan|stations");
  job == "scan" ? write_scan() : write_stations();
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
