#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "inputs.hpp"

// The suite's inputs and answers, which every entrant shares. docs/performance.md describes the jobs.
namespace suite {

/// `size`, or that divided by `SUITE_DIVISOR`, or else `SUITE_ELEMENTS`.
inline u64 scaled(u64 size) {
  if (const char* const elements = std::getenv("SUITE_ELEMENTS")) return std::stoul(elements);
  const char* const divisor = std::getenv("SUITE_DIVISOR");
  return divisor != nullptr ? size / std::stoul(divisor) : size;
}

/// 2^`bits` elements, scaled. Element `i` is `make(i, mix(i))`.
template <std::invocable<u64, u64> Make>
auto input(unsigned bits, Make make) {
  return [=] {
    const u64 size = scaled(u64{1} << bits);
    std::vector<std::invoke_result_t<Make, u64, u64>> items(size);
    for (u64 i = 0; i < size; ++i) items[i] = make(i, mix(i));
    return items;
  };
}

struct transaction {
  u64 id;
  u64 type;
  double value;
};

inline auto small_values(unsigned bits) {
  return input(bits, [](u64 /*i*/, u64 x) { return x & 0xffffU; });
}
inline auto large_values(unsigned bits) {
  return input(bits, [](u64 /*i*/, u64 x) { return x >> 1U; });
}
inline auto keys(unsigned shift) {
  return input(24, [=](u64 /*i*/, u64 x) { return mix(x >> shift); });
}
inline const auto counting_from_one = input(24, [](u64 i, u64 /*x*/) { return i + 1; });
inline const auto transactions =
    input(24, [](u64 i, u64 x) { return transaction{i, x & 3U, static_cast<double>(x >> 40U) / 100.0}; });
/// One of the files that `suite_files` wrote, in the working folder.
inline auto file(const char* name) {
  return [=] { return std::string(name); };
}
inline const numbers sixteen{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
inline constexpr int small_runs = 10'000;

/// The answer of a job that counts keys: how many there are, and the count of the input's first.
constexpr u64 answer_of_groups(u64 groups, u64 count_of_first) { return (groups << 32U) + count_of_first; }

inline u64 all_bytes_of(const std::array<std::uint8_t, 32>& digest) {
  std::array<u64, 4> words;
  std::memcpy(words.data(), digest.data(), sizeof words);
  return words[0] + words[1] + words[2] + words[3];
}

/// The process's peak memory in MiB, since this was last called.
inline double take_peak_memory() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  std::ofstream("/proc/self/clear_refs") << 5;
  return kibibytes / 1024;
}

/// Times `job(input)`, whose answer becomes the benchmark's label. A slash in the name starts a variant of the job.
template <std::invocable Input, class Job>
void enter(const char* name, Input make_input, Job job) {
  auto body = [=, items = std::optional<std::invoke_result_t<Input>>(), peak = 0.0](benchmark::State& state) mutable {
    if (!items) {
      items = make_input();
      take_peak_memory();
      const double with_input = take_peak_memory();
      // A virtual machine's memory is several times slower at its first use.
      for (int run = 0; run < 2; ++run) job(std::as_const(*items));
      peak = take_peak_memory() - with_input;
    }
    state.counters["MiB"] = peak;
    u64 answer = 0;
    for ([[maybe_unused]] const auto iteration : state) answer = job(std::as_const(*items));
    state.SetLabel(std::to_string(answer));
  };
  benchmark::RegisterBenchmark(name, body)->UseRealTime()->Unit(benchmark::kMillisecond);
}

inline int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

}  // namespace suite
