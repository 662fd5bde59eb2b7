// stress PIPELINES [SEED]
//
// Runs random pipelines from eight threads at once, in rounds with different faults. Each must give the answer of
// plain loops or throw what was injected, and after each round the process must hold no more than it did at first.
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <thread>

#include "command/support/scratch_folder.hpp"
#include "stress/faults.hpp"
#include "stress/inside_tbb.hpp"
#include "stress/resources.hpp"
#include "stress/subject.hpp"
#include "stress/trial.hpp"

namespace stress {
namespace {

constexpr std::size_t callers = 8;
constexpr int turns_per_caller = 4;
constexpr int pipelines_per_turn = 2;
constexpr std::uint64_t pipelines_per_round = callers * turns_per_caller * pipelines_per_turn;

struct round_kind {
  fault_odds odds;  // Of allocations that fail, short transfers, EINTR and full disks.
  bool stopped_midway = false;
};

constexpr std::array<round_kind, 8> round_kinds{{{.odds = {0, 0, 0, 0}},
                                                 {.odds = {30, 0, 0, 0}},
                                                 {.odds = {0, 2, 3, 0}},
                                                 {.odds = {0, 0, 0, 0}, .stopped_midway = true},
                                                 {.odds = {300, 0, 0, 0}},
                                                 {.odds = {0, 4, 0, 4}},
                                                 {.odds = {0, 0, 0, 1}},
                                                 {.odds = {1000, 4, 4, 20}, .stopped_midway = true}}};

/// Enough for every kind of ending to occur.
constexpr std::size_t ample_rounds = 3 * round_kinds.size();

/// The first seed of each caller's current turn.
std::array<std::atomic<std::uint64_t>, callers> at_work;

// It counts its own waits, so a process that was suspended does not look stuck.
void watch_for_hangs(const std::stop_token& retired) {
  const exposure spared(false);
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  std::uint64_t seen = 0;
  for (int seconds = 0; seconds < 120; ++seconds) {
    never.wait_for(lock, retired, std::chrono::seconds(1), [] { return false; });
    if (retired.stop_requested()) return;
    if (const std::uint64_t now = at_work[0].load(std::memory_order_relaxed); std::exchange(seen, now) != now)
      seconds = 0;
  }
  std::string suspects;
  for (const std::atomic<std::uint64_t>& first : at_work) {
    for (int i = 0; i < pipelines_per_turn; ++i) suspects += "\n  " + describe_trial(first + i);
  }
  fail("no progress for two minutes. The callers' last pipelines were:" + suspects);
}

void call(std::size_t caller, std::uint64_t first_seed, arena& shared, const std::stop_source& round_stop) {
  const exposure spared(false);
  for (int turn = 0; turn < turns_per_caller; ++turn) {
    const std::uint64_t first = first_seed + (((caller * turns_per_caller) + turn) * pipelines_per_turn);
    at_work[caller].store(first, std::memory_order_relaxed);
    const auto run = [&](int i) { run_trial(first + i, shared); };
    if ((caller + turn) % 4 == 0) {
      inside_tbb(pipelines_per_turn, run);
    } else {
      for (int i = 0; i < pipelines_per_turn; ++i) run(i);
    }
  }
  round_stop.request_stop();  // The first to finish catches the others at any point.
}

void run_round(const round_kind& kind, std::uint64_t first_seed, arena& shared) {
  const std::stop_source round_stop;
  shared.round_stop = kind.stopped_midway ? round_stop.get_token() : std::stop_token();
  set_odds(kind.odds);
  {
    std::array<std::jthread, callers> threads;
    for (std::size_t i = 0; i < callers; ++i) {
      threads[i] = std::jthread([&, i] { call(i, first_seed, shared, round_stop); });
    }
  }
  set_odds({});
  shared.round_stop = {};
  if (!std::filesystem::is_empty(shared.output_folder)) fail("a pipeline left a file in " + shared.output_folder);
}

/// A fault that never struck has proved nothing.
void print_counts(const arena& shared, bool all_must_occur) {
  const auto print = [=](std::uint64_t count, std::string_view what) {
    std::cout << "  " << count << ' ' << what << std::endl;
    if (all_must_occur && count == 0) fail("there were no " + std::string(what));
  };
  for (std::size_t i = 0; i < ending_names.size(); ++i) print(shared.endings[i], ending_names[i]);
  print(shared.nested, "pipelines inside callbacks, among those");
  print(times_injected(fault::short_transfer), "short reads and writes");
  print(times_injected(fault::interrupted_call), "interrupted calls");
}

void run_all(std::uint64_t pipelines, std::uint64_t seed) {
  const numastream::command::scratch_folder inputs;
  const numastream::command::scratch_folder outputs;
  arena shared{.input_folder = inputs.path(), .output_folder = outputs.path()};
  setenv("TMPDIR", shared.output_folder.c_str(), 1);
  make_executors();
  make_input_files(shared.input_folder);
  const std::jthread watchdog(watch_for_hangs);

  resources start;
  const std::uint64_t rounds = std::max<std::uint64_t>((pipelines - 1) / pipelines_per_round + 1, round_kinds.size());
  for (std::uint64_t round = 0; round < rounds; ++round) {
    run_round(round_kinds[round % round_kinds.size()], (seed << 32U) + (round * pipelines_per_round), shared);
    const resources held = resources::now();
    if (round == 0) start = held;
    if (!is_flat(start, held)) {
      fail("round " + std::to_string(round) + " left " + to_string(held) + ", up from " + to_string(start));
    }
    if (round % (rounds / 10 + 1) == 0 || round + 1 == rounds) {
      std::cout << "after " << (round + 1) * pipelines_per_round << " pipelines: " << to_string(held) << std::endl;
    }
  }
  print_counts(shared, rounds >= ample_rounds);
}

}  // namespace
}  // namespace stress

int main(int argc, char** argv) {
  const stress::exposure spared(false);
  const long long pipelines = argc == 2 || argc == 3 ? std::strtoll(argv[1], nullptr, 10) : 0;
  if (pipelines <= 0) {
    std::cerr << "usage: stress PIPELINES [SEED]\n";
    return 2;
  }
  stress::run_all(pipelines, argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 1);
}
