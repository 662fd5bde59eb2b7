// A program for `numastream tune` to work on. Its first argument says how it behaves.

#include <numaif.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <numastream/numastream.hpp>
#include <string>
#include <thread>

namespace ns = numastream;

int main(int argc, char** argv) {
  const std::string mode = argv[1];
  if (mode == "sets-policy") set_mempolicy(MPOL_LOCAL, nullptr, 0);
  const ns::executor exec({.stealing = mode == "overrides" ? std::optional(ns::stealing::none) : std::nullopt});
  const auto nap = [&](const char* phase, int milliseconds) {
    ns::range(0, 1).on(exec).named(phase).for_each(
        [=](int) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); });
  };

  if (mode == "planted") {
    nap("steady", 10);
    nap("<b>&planted", exec.affinity() == ns::affinity::core && exec.stealing() == ns::stealing::any ? 10 : 110);
  } else if (mode == "fragile" && exec.affinity() == ns::affinity::none) {
    nap("", 0);
    std::cerr << "=cmd|<script>\n";
    return 3;
  } else if (mode == "fragile" && exec.affinity() == ns::affinity::core) {
    nap("", 600'000);
  } else if (mode == "crashes") {
    std::raise(SIGKILL);
  } else if (mode == "echoes") {
    std::ofstream file(argv[2]);
    for (int i = 3; i < argc; ++i) file << argv[i] << '\n';
    nap("", 0);
  } else if (mode == "computes") {
    ns::range(0, 1).on(exec).for_each([](int) {
      while (std::clock() < CLOCKS_PER_SEC / 5) {
      }
    });
  } else if (mode == "reads") {
    const auto array = ns::range(0, 1 << 12).on(exec).to_array();
    std::cout << ns::from(array).on(exec).sum() + ns::lines(argv[2]).on(exec).count() << '\n';
  } else if (mode == "scans") {
    const auto array = ns::range(0, 1 << 22).on(exec).to_array();
    std::cout << ns::from(array).on(exec).named("scan").sum() << '\n';
  } else {
    nap("", 60);
  }
}
