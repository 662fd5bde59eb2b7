#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>

#include "guest/traffic.hpp"
#include "numastream/numastream.hpp"

namespace counting {

namespace ns = numastream;
using u64 = std::uint64_t;

inline constexpr u64 size = u64{1} << 23U;

/// SplitMix64.
constexpr u64 mix(u64 i) {
  u64 z = (i + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

/// Traffic in multiples of a job's input.
struct relative_traffic {
  double remote;
  double remote_in_kernel;
  double total;
  double local_share;
  double busiest_node_share;
};

/// Counts a job, and prints a row under the test's name and `label`.
template <class Job>
relative_traffic count(const std::string& label, double input_bytes, const Job& job) {
  // The kernel's daemon that gathers huge pages would add its own copying.
  std::ofstream("/sys/kernel/mm/transparent_hugepage/khugepaged/pages_to_scan") << 1;
  const guest::traffic seen = guest::count_traffic(job);
  const relative_traffic result{seen.remote / input_bytes, seen.remote_in_kernel / input_bytes,
                                seen.total() / input_bytes, seen.local_share(), seen.busiest_node_share()};
  std::printf(
      "emulated: %-36s %-12s local %3.0f%%, remote/input %.2f (kernel %.2f), total/input %.2f, busiest node %.0f%%\n",
      testing::UnitTest::GetInstance()->current_test_info()->name(), label.c_str(), 100 * result.local_share,
      result.remote, result.remote_in_kernel, result.total, 100 * result.busiest_node_share);
  return result;
}

}  // namespace counting
