#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <numastream/cluster.hpp>
#include <string>

namespace ns = numastream;

// Every rank runs every test. So tests use EXPECT, never ASSERT, which would leave the other ranks waiting.

const ns::cluster& world();

/// From one to three simulated workers, by rank, so that shares are unequal and each rank has several threads.
const ns::executor& uneven();

/// A path in a folder that all ranks see.
std::string shared_path(const std::string& name);

/// The sum of a number from each rank.
std::uint64_t summed(std::uint64_t own);

/// Returns when every rank has come here.
inline void meet() { MPI_Barrier(MPI_COMM_WORLD); }

/// Checks that `job` makes the same of a source in one process as across the ranks.
template <class Source, class Job>
void expect_same(const Source& source, const Job& job) {
  const auto alone = job(Source(source).sequential());
  EXPECT_EQ(job(Source(source).across(world()).on(uneven())), alone);
}

/// Numbers of such different sizes that the bits of their sum show the order of the additions.
inline constexpr auto wild = [](std::int64_t x) {
  return std::ldexp(static_cast<double>((x * 7919 % 1009) - 504) / 7, static_cast<int>(x * 31 % 61));
};

/// Its result shows every cut and every merge, though not as a valid collector's may.
inline auto fingerprint() {
  return ns::make_collector(
      [] { return std::uint64_t{1}; },
      [](std::uint64_t& state, auto x) { state = (state * 31) + static_cast<std::uint64_t>(x); },
      [](std::uint64_t& state, std::uint64_t later) { state = (state * 33) ^ (later * 1000003); });
}
