// All ranks, each on its own part of the host's CPUs, against rank 0 alone on all of them.
//
//   tests/cluster/ranks 2 build/bin/benchmark_ranks

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <numastream/cluster.hpp>

#include "../contest.hpp"

namespace ns = numastream;

namespace {

/// Rank 0 names the next job. The others sleep until then, so that they take nothing from a run without them.
int announce(int job) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&job, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) usleep(500);
  return job;
}

}  // namespace

int main(int argc, char** argv) {
  const ns::cluster world;
  const auto scatter = [](std::uint64_t x) { return x * 0x9e3779b97f4a7c15U; };
  const auto readings = ns::range(std::uint64_t{0}, 1U << 23U).map(scatter).to_array();

  contest race;
  std::vector<std::function<std::uint64_t()>> shared;
  const auto add = [&](const std::string& name, auto job) {
    const int number = static_cast<int>(shared.size());
    shared.emplace_back([&, job] { return job(ns::from(readings).across(world)); });
    if (world.rank() != 0) return;
    const auto alone = [&, job] { return std::uint64_t{job(ns::from(readings))}; };
    const std::uint64_t expected = alone();
    race.enter(name + "/process", alone, expected);
    race.enter(name + "/ranks", [&, number] { return shared[static_cast<std::size_t>(announce(number))](); }, expected);
    race.compare(name + "/ranks", name + "/process");
  };
  add("sha256",
      [](auto s) { return s.map(ns::sha256).map([](const ns::digest& d) { return std::uint64_t(d[0]); }).sum(); });
  add("sorted", [](auto s) { return s.sorted().step_by(3).reduce(std::uint64_t{0}, std::plus()); });
  add("distinct", [](auto s) { return s.map([](std::uint64_t x) { return x >> 44U; }).distinct().sum(); });
  add("grouping_by", [](auto s) {
    return s.collect(ns::grouping_by([](std::uint64_t x) { return x >> 44U; }, ns::counting())).size();
  });

  if (world.rank() != 0) {
    for (int job = 0; (job = announce(0)) >= 0;) shared[static_cast<std::size_t>(job)]();
    return 0;
  }
  const int status = race.run(argc, argv);
  announce(-1);
  return status;
}
