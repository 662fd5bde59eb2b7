// Failures, reports, CPUs and transfers.

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "cluster/host_cpus.hpp"
#include "cluster/world.hpp"
#include "support/throws.hpp"

namespace {

using support::fails_with;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using number = std::int64_t;

int last_rank() { return world().size() - 1; }

/// The numbers below `size` across the ranks, with `visit` called for each.
auto visiting(number size, std::function<void(number)> visit) {
  return ns::range(number{0}, size).across(world()).peek(std::move(visit));
}

template <class Error>
std::function<void(number)> throwing_at(number where, Error error) {
  return [=](number x) {
    if (x == where) throw error;
  };
}

TEST(Failure, IsThrownOnEveryRankAndLeavesTheClusterWorking) {
  for (const number where : {0, 4999, 9999}) {
    const auto failing = [&] { return visiting(10'000, throwing_at(where, std::invalid_argument("bad row"))); };
    const auto is_that = ThrowsMessage<std::invalid_argument>("bad row");
    EXPECT_THAT([&] { return failing().sum(); }, is_that);
    EXPECT_THAT([&] { return failing().sorted().sum(); }, is_that);
    EXPECT_THAT([&] { return failing().any_match([](number x) { return x < 0; }); }, is_that);
    EXPECT_EQ(visiting(10, [](number) {}).sum(), 45);
  }
}

TEST(Failure, KeepsItsTypeOnItsOwnRankAndNamesThatOnOthers) {
  struct own_error : std::runtime_error {
    using runtime_error::runtime_error;
  };
  try {
    static_cast<void>(visiting(10'000, throwing_at(9999, own_error("mine"))).sum());
    ADD_FAILURE();
  } catch (const own_error&) {
    EXPECT_EQ(world().rank(), last_rank());
  } catch (const ns::remote_error& failure) {
    EXPECT_NE(world().rank(), last_rank());
    EXPECT_EQ(failure.rank(), last_rank());
    EXPECT_STREQ(failure.what(), "mine");
  }
  EXPECT_ANY_THROW(static_cast<void>(visiting(10, throwing_at(9, 42)).sum()));
}

TEST(Failure, StopsRanksThatHaveMuchLeftToDo) {
  const auto slow = [](number x) {
    if (x == 0) throw std::logic_error("at once");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  };
  // The rank that has 0 fails as soon as it starts. Whole, another's share would take minutes.
  EXPECT_THROW(static_cast<void>(visiting(65'536, slow).grain(1).sequential().sum()), std::logic_error);
}

TEST(Failure, OrAnEndStopsRanksInsideAnEndlessBlock) {
  const auto from = [](std::int64_t first) { return first < 0 ? throw std::range_error("negative") : ns::iota(first); };
  const auto has_zero = [&](std::int64_t first) {
    auto numbers = ns::range(first, std::int64_t{1000}).across(world()).on(uneven()).flat_map(from);
    return numbers.any_match([](std::int64_t x) { return x == 0; });
  };
  EXPECT_TRUE(has_zero(0));
  EXPECT_THROW(has_zero(-1), std::range_error);
  auto numbers = ns::range(std::int64_t{-1}, std::int64_t{1000}).across(world()).on(uneven()).flat_map(from);
  EXPECT_THROW(numbers.for_each([](std::int64_t) {}), std::range_error);
}

TEST(Failure, PastTheFirstMatchIsDropped) {
  for (const number match : {0, 1, 2, 20, 21, 500}) {
    const auto fail_after = [=](number x) {
      if (x > match) throw std::runtime_error("too far");
    };
    EXPECT_TRUE(visiting(10'000, fail_after).any_match([=](number x) { return x == match; }));
  }
}

TEST(Failure, OfAStopOnOneRankCancelsAll) {
  std::stop_source stop;
  if (world().rank() == last_rank()) stop.request_stop();
  EXPECT_THROW(static_cast<void>(visiting(10'000, [](number) {}).stop_on(stop.get_token()).sum()), ns::cancelled);
}

TEST(Failure, LeavesThePreviousFile) {
  const std::string path = shared_path("kept.txt");
  visiting(2, [](number) {}).write_lines(path);
  EXPECT_THROW(visiting(10'000, throwing_at(9999, std::bad_alloc())).write_lines(path), std::bad_alloc);
  EXPECT_EQ((std::ostringstream() << std::ifstream(path).rdbuf()).str(), "0\n1\n");
  EXPECT_THAT([] { visiting(2, [](number) {}).write_lines(shared_path("no/folder")); }, fails_with("cannot create"));
}

TEST(Failure, NamesAFileThatOneRankLacks) {
  const std::string missing = shared_path("missing");
  try {
    static_cast<void>(ns::lines(world().rank() == last_rank() ? missing : "/dev/null").across(world()).count());
    ADD_FAILURE();
  } catch (const ns::file_error& failure) {
    EXPECT_EQ(failure.path(), missing);
    EXPECT_EQ(failure.what(), missing + ": cannot open: No such file or directory");
  }
}

TEST(Misuse, IsRefusedOnEveryRank) {
  const auto nested = [](number) { static_cast<void>(visiting(1, [](number) {}).sum()); };
  EXPECT_THAT([&] { return visiting(100, nested).sum(); }, fails_with("not in a callback"));
  EXPECT_THAT([] { return ns::cluster(MPI_COMM_NULL); }, fails_with("MPI_COMM_NULL"));
  auto used = visiting(1, [](number) {});
  static_cast<void>(used.skip(1));
  EXPECT_THAT([&] { return used.sum(); }, fails_with("used"));
  if (world().size() == 1) return;
  EXPECT_THAT([] { return visiting(10 + world().rank(), [](number) {}).sum(); },
              fails_with("size of the source: 10 on rank 0 and 11 on rank 1"));
}

TEST(Sources, APipeIsReadByRankZero) {
  const std::string path = shared_path("pipe");
  std::jthread writer;
  if (world().rank() == 0) {
    mkfifo(path.c_str(), 0600);
    writer = std::jthread([&] { std::ofstream(path) << std::string(5000, '\n'); });
  }
  meet();
  EXPECT_EQ(ns::lines(path).across(world()).count(), 5000);
}

TEST(Communicator, OfTheApplicationIsAdopted) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world().rank() % 2, 0, &half);
  const ns::cluster some(half);
  MPI_Comm_free(&half);
  EXPECT_EQ(some.rank(), world().rank() / 2);
  const number size = 1000 + (world().rank() % 2);
  EXPECT_EQ(ns::range(number{0}, size).across(some).sum(), size * (size - 1) / 2);
}

TEST(Report, HasARowForEachRank) {
  const std::vector<number> data(100'000, 1);
  ns::locality_report report;
  for (int run = 0; run < 2; ++run) {
    auto shared = ns::from(data).across(world());
    EXPECT_EQ((world().rank() == 0 ? shared.measure(report) : std::move(shared)).sum(), 100'000);
  }
  if (world().rank() != 0) return;
  EXPECT_EQ(report.runs(), 2);
  EXPECT_EQ(report.total_bytes(), 1'600'000);
  std::uint64_t in_rows = 0;
  for (const ns::rank_locality& row : report.ranks()) in_rows += row.local_bytes + row.remote_bytes + row.unknown_bytes;
  EXPECT_EQ(in_rows, 1'600'000);
  EXPECT_EQ(report.ranks().size(), world().size());
  EXPECT_EQ(nlohmann::json::parse(report.to_json())["ranks"].back()["rank"], last_rank());
  EXPECT_THAT((std::ostringstream() << report).str(), HasSubstr(report.ranks().back().host + ":"));
}

TEST(Progress, IsOnePhaseOfTheRanksOwnShare) {
  std::atomic<std::uint64_t> own = 0;
  ns::progress_report last;
  auto numbers = visiting(100'000, [&](number) { ++own; }).progress([&](const auto& report) { last = report; });
  EXPECT_EQ(numbers.filter([](number x) { return x % 2 == 0; }).enumerate().count(), 50'000);
  EXPECT_EQ(last.phase, 1);
  EXPECT_EQ(last.total, 100'000 / summed(world().executor().layout().workers().size()) *
                            world().executor().layout().workers().size());
  EXPECT_EQ(last.done, std::min(own.load(), last.total.value_or(0)));
}

TEST(Cpus, OfAHostAreDividedAmongItsRanks) {
  const std::size_t all = ns::executor::standard().layout().cpus().size();
  const auto ranks = static_cast<std::size_t>(world().size());
  EXPECT_EQ(summed(world().executor().layout().cpus().size()), std::max(all, ranks));

  if (ranks > 1) {
    EXPECT_LT(summed(world().executor().memory().value()), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  }

  const ns::executor large({.topology = ns::topology::from_synthetic("numa:2 core:15 pu:1")});
  ns::locality_report report;
  static_cast<void>(visiting(10, [](number) {}).on(large).measure(report).sum());
  for (const ns::rank_locality& row : report.ranks()) EXPECT_EQ(row.workers, 30 / ranks);
}

TEST(Cpus, AreDividedAlongNodesAndCoresWithinEachRanksMask) {
  const auto divided = [](const std::vector<std::string>& lists) {
    static const ns::topology machine = ns::topology::from_synthetic("numa:2 core:2 pu:2");
    std::vector<ns::detail::cpu_mask> masks(lists.size());
    std::ranges::transform(lists, masks.begin(), ns::detail::parse_cpu_list);
    std::vector<std::string> parts(lists.size());
    for (std::size_t rank = 0; rank < lists.size(); ++rank) {
      parts[rank] = ns::format_cpu_list(ns::detail::divide_cpus(machine, masks, rank));
    }
    return parts;
  };
  EXPECT_THAT(divided({"0-7", "0-7"}), ElementsAre("0-3", "4-7"));
  EXPECT_THAT(divided({"0-7", "0-7", "0-7"}), ElementsAre("0-1", "2-3", "4-7"));
  EXPECT_THAT(divided({"0-3", "4-7", "0-3"}), ElementsAre("0-1", "4-7", "2-3"));
  EXPECT_THAT(divided({"0-1", "0-1", "0-1"}), ElementsAre("0", "0", "1"));
  EXPECT_THAT(divided({"0-7", "6-7"}), ElementsAre("0-6", "7"));
}

TEST(Transfers, Above2GiBArriveWhole) {
  if (world().size() != 2) GTEST_SKIP() << "once is enough";
  // Pages that are only read cost the sender nothing.
  constexpr std::size_t size = (std::size_t{1} << 31U) + 12'345;
  constexpr std::array<std::size_t, 5> marks{0, (1U << 30U) - 1, 1U << 30U, 1U << 31U, size - 1};
  void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, size, MADV_HUGEPAGE);
  const std::span sent(static_cast<std::byte*>(pages), size);
  for (std::size_t i = 0; i < marks.size(); ++i) sent[marks[i]] = std::byte(i + 1);

  ns::detail::rank_link& link = *ns::detail::stream_access::link_of(world());
  link.together([&] {
    const ns::detail::delivery arrived =
        link.gather(link.rank() == 1 ? ns::detail::chunk_list{sent} : ns::detail::chunk_list());
    EXPECT_EQ(arrived.chunks.size(), link.rank() == 0 ? 1 : 0);
    for (const ns::detail::chunk each : arrived.chunks) {
      EXPECT_TRUE(each.size() == size && std::memcmp(each.data(), sent.data(), size) == 0);
    }
  });
  munmap(pages, size);
}

}  // namespace
