// Threads feed one pipeline through a channel, and it writes their readings in order. Each reads whole numbers from
// one input. If any of them fails, so does the job, and the old output stays.
//
//   example_merge_feeds OUTPUT INPUT...

#include <cstdio>
#include <fstream>
#include <numastream/numastream.hpp>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace ns = numastream;

namespace {

void feed(ns::channel<long>& readings, const std::string& path) try {
  std::ifstream input(path);
  for (long reading = 0; input >> reading && readings.push(reading);) {
  }
  if (!input.eof()) throw std::runtime_error(path + ": cannot read a whole number");
} catch (...) {
  readings.fail();  // The terminal throws what was caught here.
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: example_merge_feeds OUTPUT INPUT...");
  ns::channel<long> readings(1024);
  const std::jthread producers([&] {
    std::vector<std::jthread> threads;
    for (int i = 2; i < argc; ++i) threads.emplace_back(feed, std::ref(readings), argv[i]);
    threads.clear();
    readings.close();
  });
  ns::from(readings).sorted().write_lines(argv[1]);
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
