#include <gmock/gmock.h>
#include <sys/mman.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <list>
#include <nlohmann/json.hpp>

#include "numastream/numastream.hpp"
#include "support/child_process.hpp"
#include "support/deny_system_calls.hpp"
#include "support/executors.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using nlohmann::json;
using testing::HasSubstr;

const std::vector<long> values(1'000'000, 3);
const std::size_t bytes = values.size() * sizeof(long);

std::string text_of(const ns::locality_report& report) { return testing::PrintToString(report); }

TEST(report, adds_up_runs_and_states_the_policy) {
  const ns::executor exec({.affinity = ns::affinity::core, .stealing = ns::stealing::none, .workers = 1});
  ns::locality_report report;
  for (int run = 0; run < 2; ++run) EXPECT_EQ(ns::from(values).on(exec).grain(1000).measure(report).sum(), 3'000'000);
  EXPECT_EQ(report.total_bytes(), 2 * bytes);
  EXPECT_EQ(report.runs(), 2);
  ASSERT_EQ(report.workers().size(), 1);
  EXPECT_EQ(report.workers()[0].blocks, 2000);
  EXPECT_GT(report.workers()[0].busy_seconds, 0);
  EXPECT_THAT(text_of(report), HasSubstr("affinity core, stealing none"));
  EXPECT_THAT(text_of(report), HasSubstr("not what callbacks dereference"));

  const json parsed = json::parse(report.to_json());
  EXPECT_EQ(parsed["schema_version"], 1);
  EXPECT_EQ(parsed["simulated"], false);
  EXPECT_EQ(parsed["local_bytes"], report.local_bytes());
  EXPECT_EQ(parsed["policies"].size(), 1);
  EXPECT_EQ(parsed["policies"][0]["affinity"], "core");
}

TEST(report, counts_what_sources_read) {
  const auto read_by = [](auto stream) {
    ns::locality_report report;
    stream.measure(report).for_each([](const auto& /*element*/) {});
    return report.total_bytes();
  };
  EXPECT_EQ(read_by(ns::range(0L, 1000L)), 0);
  EXPECT_EQ(read_by(ns::from(values).filter([](long x) { return x > 0; })), bytes);
  EXPECT_EQ(read_by(ns::from(values).skip(500'000).step_by(2).reversed()), bytes / 4);
  EXPECT_EQ(read_by(ns::zip(values, std::deque<long>(1000))), 16'000);
  EXPECT_EQ(read_by(ns::concat(std::list<long>(1000), values)), bytes + 8000);
}

/// The bytes that each phase read and wrote, in multiples of the input.
template <class Job>
std::map<std::string, std::pair<double, double>> phases_of(const Job& job) {
  const auto numbers = ns::range(0L, 1L << 20).map([](long x) { return x * 0x9e3779b1 % (1L << 32); }).to_array();
  ns::locality_report report;
  job(ns::from(numbers).measure(report));
  std::map<std::string, std::pair<double, double>> rows;
  std::uint64_t total = 0;
  for (const ns::locality_report::phase& row : report.phases()) {
    rows[row.name] = {double(row.read_bytes) / (8 << 20), double(row.written_bytes) / (8 << 20)};
    EXPECT_EQ(row.read_bytes + row.written_bytes, row.local_bytes + row.remote_bytes + row.unknown_bytes);
    EXPECT_THAT(text_of(report), HasSubstr(row.name));
    total += row.read_bytes + row.written_bytes;
  }
  EXPECT_EQ(total, report.total_bytes());
  EXPECT_EQ(json::parse(report.to_json())["by_phase"].size(), rows.size());
  EXPECT_EQ(report.unknown_bytes(), 0) << report;
  return rows;
}

auto row(const char* name, double read, double written) {
  return testing::Pair(name, testing::Pair(testing::DoubleNear(read, 0.1), testing::DoubleNear(written, 0.1)));
}

TEST(report, has_a_row_for_each_phase_with_pages_and_results) {
  using testing::UnorderedElementsAre;
  EXPECT_THAT(phases_of([](auto all) { return all.to_array(); }), UnorderedElementsAre(row("read", 1, 1)));
  EXPECT_THAT(phases_of([](auto all) { return all.filter([](long x) { return x % 2 == 0; }).to_vector(); }),
              UnorderedElementsAre(row("read", 1, 0.5), row("result", 0.5, 0.5)));
  // The exchange reads the source once to count and once to scatter, as it does when nothing is measured.
  EXPECT_THAT(phases_of([](auto all) { return all.sorted().to_array(); }),
              UnorderedElementsAre(row("read", 0, 0), row("exchange", 2, 1), row("sort parts", 1, 1)));
  const auto groups = phases_of([](auto all) { return all.collect(ns::grouping_by(std::identity(), ns::counting())); });
  EXPECT_THAT(groups, testing::Contains(row("result", 2, 2)));
  EXPECT_GE(groups.at("exchange").first, 1);
  EXPECT_GE(phases_of([](auto all) { return all.distinct().count(); }).at("exchange").second, 0.9);
  const std::string path = testing::TempDir() + "numastream_report_test.raw";
  EXPECT_THAT(phases_of([&](auto all) { all.write_raw(path); }), UnorderedElementsAre(row("read", 1, 1)));
  std::filesystem::remove(path);
}

TEST(report, covers_a_sort_of_nothing) {
  ns::locality_report report;
  EXPECT_EQ(ns::from(std::vector<std::string>()).on(support::simulated(16)).measure(report).sorted().count(), 0);
  EXPECT_EQ(report.total_bytes(), 0);
}

TEST(report, calls_unwritten_pages_unknown) {
  void* const pages = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ns::locality_report report;
  EXPECT_EQ(ns::from(std::span(static_cast<const long*>(pages), values.size())).measure(report).sum(), 0);
  EXPECT_EQ(report.unknown_bytes(), bytes) << report;
  EXPECT_EQ(report.local_share(), std::nullopt);
  munmap(pages, bytes);
}

TEST(report, gives_the_reason_when_the_kernel_refuses) {
  support::in_child_process([] {
    support::deny_numa_system_calls();
    const auto data = ns::range_closed(1L, 1'000'000L).to_array(ns::placement::interleaved);
    ns::locality_report report;
    EXPECT_EQ(ns::from(data).measure(report).sum(), 500'000'500'000);
    EXPECT_EQ(report.unknown_bytes(), bytes);
    EXPECT_THAT(text_of(report), HasSubstr("refused move_pages: Operation not permitted"));
  });
}

TEST(report, labels_a_simulation_and_shows_its_plan) {
  const auto share = [](ns::placement where, ns::stealing stealing) {
    const ns::executor exec = support::simulated(16, stealing);
    const auto data = ns::range(0L, 1L << 22).on(exec).to_array(where);
    ns::locality_report report;
    EXPECT_EQ(ns::from(data).on(exec).measure(report).count(), data.size());
    EXPECT_THAT(text_of(report), HasSubstr("simulated"));
    EXPECT_EQ(json::parse(report.to_json())["simulated"], true);
    std::uint64_t steals = 0;
    for (const auto& worker : report.workers()) steals += worker.steals;
    EXPECT_EQ(steals > 0, stealing == ns::stealing::nearest);
    return *report.local_share();
  };
  EXPECT_EQ(share(ns::placement::striped, ns::stealing::none), 1);
  EXPECT_EQ(share(ns::placement::partitioned, ns::stealing::none), 1);
  EXPECT_EQ(share(ns::placement::on_node(2), ns::stealing::none), 1);
  EXPECT_EQ(share(ns::placement::interleaved, ns::stealing::none), 0.25);
  EXPECT_LT(share(ns::placement::on_node(2), ns::stealing::nearest), 1);
}

TEST(report, is_written_at_exit_when_the_environment_asks) {
  const std::filesystem::path folder = std::filesystem::path(testing::TempDir()) / "numastream_report_test";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  support::in_child_process([&] {
    setenv("NUMASTREAM_REPORT", "/no/such/folder/x.json", 1);
    EXPECT_THAT([] { return ns::from(values).sum(); }, support::fails_with("NUMASTREAM_REPORT: cannot write /no/such"));
    setenv("NUMASTREAM_REPORT", (folder / "%h-%p.json").c_str(), 1);
    EXPECT_EQ(ns::from(values).named("load \"1\"").sum(), ns::from(values).sum());
  });
  const std::filesystem::path file = *std::filesystem::directory_iterator(folder);
  EXPECT_THAT(file.filename().string(), testing::MatchesRegex("[^%]+-[0-9]+\\.json"));
  const json parsed = json::parse(std::ifstream(file));
  EXPECT_EQ(parsed["runs"], 2);
  EXPECT_EQ(parsed["phases"][1]["name"], "load \"1\"");
  const json& phase = parsed["phases"][1]["report"];
  EXPECT_EQ(phase["local_bytes"].get<std::size_t>() + phase["remote_bytes"].get<std::size_t>() +
                phase["unknown_bytes"].get<std::size_t>(),
            bytes);
  std::filesystem::remove_all(folder);
}

}  // namespace
