#include <filesystem>
#include <numeric>
#include <thread>

#include "numa/kernel.hpp"
#include "traffic/counting.hpp"

namespace {

using namespace counting;

constexpr double input_bytes = size * sizeof(u64);
constexpr auto is_even = [](u64 x) { return x % 2 == 0; };
constexpr auto is_missing = [](u64 x) { return x == 0; };

/// Random numbers, of which 2^21 are different.
const ns::placed_array<u64>& input() {
  static const auto numbers = ns::range(u64{0}, size).map([](u64 i) { return mix(mix(i) >> 43U) >> 24U; }).to_array();
  return numbers;
}

const ns::executor& enforced() {
  static const ns::executor exec({.stealing = ns::stealing::none});
  return exec;
}

std::filesystem::path scratch(const char* name) { return std::filesystem::temp_directory_path() / name; }

/// `job(stream)` may move at most `most` times its input between nodes, where locality is enforced.
template <class Job>
void expect_traffic(double most, const Job& job, const ns::placed_array<u64>& numbers = input()) {
  const auto count_once = [&] { return count("none", input_bytes, [&] { job(ns::from(numbers).on(enforced())); }); };
  // The kernel's own traffic grows with the time that the emulation takes.
  relative_traffic seen = count_once();
  for (int tries = 1; tries < 4 && (seen.remote > most || seen.busiest_node_share > 0.35); ++tries) seen = count_once();
  EXPECT_LE(seen.remote, most);
  EXPECT_LE(seen.busiest_node_share, 0.35);
}

/// The same for an exchange, which must move three quarters of its input. These runs are long, and the kernel's own
/// traffic grows with the time that the emulation takes, so that has an allowance of its own. The report may miss the
/// share `unreported` of the rest, which is the library's bookkeeping.
template <class Job>
void expect_exchange(double most, double unreported, const Job& job) {
  const ns::placed_array<u64>& numbers = input();
  relative_traffic seen{};
  double counted = 0;
  double reported = 0;
  for (int tries = 0; tries < 4 && (tries == 0 || counted > most || reported < (1 - unreported) * counted); ++tries) {
    ns::locality_report report;
    seen = count("none", input_bytes, [&] { job(ns::from(numbers).on(enforced()).measure(report)); });
    counted = seen.remote - seen.remote_in_kernel;
    reported = static_cast<double>(report.remote_bytes()) / input_bytes;
    std::printf("reported: remote/input %.2f\n", reported);
  }
  EXPECT_GE(counted, 0.7);
  EXPECT_LE(counted, most);
  EXPECT_LE(seen.remote_in_kernel, 0.5);
  EXPECT_NEAR(reported, counted, unreported * counted);
}

/// Emulated CPUs share a few real ones and so steal far more than hardware would. A share is judged beside a sum's,
/// which varies from run to run.
double local_share_of_sum() {
  static const double share = [&numbers = input()] {
    std::array<double, 5> shares{};
    for (double& each : shares)
      each = count("sum, default", input_bytes, [&] { return ns::from(numbers).sum(); }).local_share;
    std::ranges::sort(shares);
    return shares[1];
  }();
  return share;
}

template <class Job>
void expect_local_by_default(double least, double bytes, const Job& job) {
  // Timing can only make it worse: a run whose workers are slow to come is local less often.
  relative_traffic seen{};
  for (int tries = 0; tries < 12 && seen.local_share < least; ++tries) seen = count("default", bytes, job);
  EXPECT_GE(seen.local_share, least);
}

/// A search is so short that much of it is over before all emulated CPUs have woken. Chance is 0.25.
constexpr double least_for_a_search = 0.5;

template <class Job>
void expect_ordered_run(double most, const Job& job) {
  expect_traffic(most, job);
  expect_local_by_default(std::clamp(local_share_of_sum() - 0.1, 0.5, 0.8), input_bytes,
                          [&] { job(ns::from(input())); });
}

void expect_spread(const void* data, std::size_t bytes) {
  const std::map<int, double> shares = kernel::shares_of(data, bytes);
  EXPECT_EQ(shares.size(), 4);
  for (const auto& [node, share] : shares) EXPECT_NEAR(share, 0.25, 0.07) << "node " << node;
}

double local_share_from_cpu(int cpu) {
  const auto numbers = ns::range(u64{0}, size).to_array(ns::placement::on_node(2));
  relative_traffic seen{};
  std::thread([&] {
    kernel::allow_cpus({cpu});
    u64 total = 0;
    seen = count("one thread", input_bytes, [&] { total = std::accumulate(numbers.begin(), numbers.end(), u64{0}); });
    EXPECT_EQ(total, size * (size - 1) / 2);
  }).join();
  EXPECT_NEAR(seen.total, 1, 0.05);
  return seen.local_share;
}

TEST(calibration, all_local) { EXPECT_GE(local_share_from_cpu(9), 0.98); }
TEST(calibration, all_remote) { EXPECT_LE(local_share_from_cpu(1), 0.03); }

TEST(stateless, sum) {
  expect_traffic(0.05, [](auto numbers) { return numbers.sum(); });
}

TEST(stateless, into_an_array) {
  const auto map = [](auto numbers) { return numbers.map([](u64 x) { return static_cast<float>(x); }).to_array(); };
  const auto filter = [](auto numbers) { return numbers.filter(is_even).to_array(); };
  expect_traffic(0.15, map);
  expect_traffic(0.15, filter);
  const auto parts = ns::from(input()).to_array(ns::placement::partitioned);
  expect_traffic(0.15, map, parts);
  expect_traffic(0.15, filter, parts);
  const auto kept = filter(ns::from(input()));
  expect_spread(kept.data(), kept.size() * sizeof(u64));
  expect_local_by_default(least_for_a_search, input_bytes / 2, [&] { return ns::from(kept).any_match(is_missing); });
}

TEST(ordered, any_match) {
  const auto search = [](auto numbers) { EXPECT_FALSE(numbers.any_match(is_missing)); };
  expect_traffic(0.1, search);
  expect_local_by_default(least_for_a_search, input_bytes, [&] { search(ns::from(input())); });
}

TEST(ordered, enumerate_after_a_filter) {
  expect_ordered_run(0.15, [](auto numbers) {
    return numbers.filter(is_even)
        .enumerate()
        .map([](auto each) { return each.first ^ each.second; })
        .reduce(u64{0}, std::bit_xor());
  });
}

TEST(ordered, limit_after_a_filter) {
  expect_ordered_run(0.15, [](auto numbers) { return numbers.filter(is_even).limit(size / 2).sum(); });
}

TEST(ordered, windows) {
  expect_ordered_run(0.1, [](auto numbers) {
    return numbers.window_fixed(64)
        .map([](const auto& window) { return window.back(); })
        .reduce(u64{0}, std::bit_xor());
  });
}

TEST(ordered, scan_into_an_array) {
  expect_ordered_run(0.3, [](auto numbers) { return numbers.scan(u64{0}, std::plus()).to_array(); });
}

TEST(ordered, write_stored_after_a_filter) {
  expect_ordered_run(0.4, [](auto numbers) { numbers.filter(is_even).write_stored(scratch("even.nsc")); });
  const auto written = ns::stored<u64>::open(scratch("even.nsc"));
  expect_local_by_default(least_for_a_search, input_bytes / 2, [&] { return ns::from(written).any_match(is_missing); });
}

TEST(ordered, compressed_write_stored) {
  expect_ordered_run(0.4, [](auto numbers) {
    numbers.map([](u64 x) { return x % 65536; }).write_stored(scratch("packed.nsc"), {.compress = true});
  });
}

TEST(ordered, write_lines) {
  expect_ordered_run(
      0.7, [](auto numbers) { numbers.map([](u64 x) { return x % 10'000'000; }).write_lines(scratch("lines.txt")); });
  expect_local_by_default(least_for_a_search, input_bytes,
                          [] { return ns::lines(scratch("lines.txt")).any_match(&std::string_view::empty); });
}

TEST(exchange, sorted) {
  expect_exchange(1.0, 0.2, [](auto numbers) { return numbers.sorted().to_array(); });
}

TEST(exchange, grouping) {
  std::optional<ns::grouped_map<u64, std::size_t>> groups;
  expect_exchange(1.1, 0.2,
                  [&](auto numbers) { groups = numbers.collect(ns::grouping_by(std::identity(), ns::counting())); });
  expect_spread(&*groups->begin(), groups->size() * sizeof *groups->begin());
}

TEST(exchange, distinct) {
  expect_exchange(1.2, 0.35, [](auto numbers) { return numbers.distinct().to_array(); });
}

}  // namespace
