// Ranks read and write their own parts of a file.

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "cluster/world.hpp"

namespace {

using number = std::int64_t;

auto numbers(number size) { return ns::range(number{0}, size); }

std::string contents(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

/// The bytes that this process has passed to `write` and its like.
std::uint64_t bytes_written() {
  const std::string figures = contents("/proc/self/io");
  return std::stoull(figures.substr(figures.find("wchar:") + 6));
}

/// Writes all four formats, from streams with and without positions, and compares each with one process's file.
void expect_same_files(const std::string& folder, number size) {
  const auto compare = [&](const std::string& name, const auto& write) {
    write(numbers(size).across(world()).on(uneven()), folder + "/" + name);
    if (world().rank() != 0) return;
    write(numbers(size), folder + "/alone-" + name);
    EXPECT_TRUE(contents(folder + "/" + name) == contents(folder + "/alone-" + name)) << name << " of " << size;
  };
  const auto is_kept = [](number x) { return x % 7 != 0 && x / 50'000 != 1; };
  for (const bool compress : {false, true}) {
    compare("all.nsc", [&](auto s, const std::string& path) { s.write_stored(path, {.compress = compress}); });
  }
  compare("some.npy", [&](auto s, const std::string& path) { s.filter(is_kept).write_npy(path); });
  compare("big.raw", [&](auto s, const std::string& path) { s.write_raw(path, {.byte_order = std::endian::big}); });
  for (const char* name : {"some.txt", "some.zst"}) {
    compare(name, [&](auto s, const std::string& path) { s.filter(is_kept).write_lines(path); });
  }
}

TEST(Files, HaveTheBytesThatOneProcessWrites) {
  // 32,768 numbers are exactly one piece, and 700,000 enough for every worker to write its own.
  for (const number size : {0, 3, 32'768, 200'001, 700'000}) expect_same_files(shared_path(""), size);
  expect_same(ns::from(ns::stored<number>::open(shared_path("all.nsc"))),
              [](auto s) { return s.collect(fingerprint()); });
}

TEST(Files, AreWrittenByEveryRank) {
  const std::uint64_t before = bytes_written();
  numbers(1'000'000).across(world()).write_raw(shared_path("parts.raw"));
  const std::uint64_t own = bytes_written() - before;
  EXPECT_GT(own, 8'000'000 / 3 / world().size());
  EXPECT_LT(summed(own), 8'500'000);
}

TEST(Files, AreWrittenByRankZeroForARankThatCannotSeeThem) {
  const std::string folder = shared_path("private");
  if (world().rank() == 0) std::filesystem::create_directory(folder);
  meet();
  // Rank 1 gets an empty folder in its place. Only the calling thread does, which is the one that opens the file.
  const bool is_hidden = world().rank() == 1 && unshare(CLONE_NEWNS) == 0 &&
                         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                         mount("none", folder.c_str(), "tmpfs", 0, nullptr) == 0;
  if (summed(is_hidden ? 1 : 0) == 0) GTEST_SKIP() << "needs two ranks and a mount namespace";
  expect_same_files(folder, 400'000);
  if (is_hidden) {
    EXPECT_TRUE(std::filesystem::is_empty(folder));
    umount(folder.c_str());
  }
}

TEST(Files, ThatArePipesAreWrittenByRankZero) {
  const std::string path = shared_path("sink");
  std::string piped;
  std::jthread reader;
  if (world().rank() == 0) {
    mkfifo(path.c_str(), 0600);
    reader = std::jthread([&] { piped = contents(path); });
  }
  numbers(200'000).across(world()).on(uneven()).write_lines(path);
  if (world().rank() != 0) return;
  reader.join();
  numbers(200'000).write_lines(shared_path("unpiped"));
  EXPECT_TRUE(piped == contents(shared_path("unpiped")));
}

TEST(Files, AreWrittenFromARoundThatOutgrowsTheBudget) {
  const ns::executor small({.workers = 1, .memory = 1 << 20});
  // Each block yields twice the budget, which hardly compresses.
  const auto expand = [](number x) {
    return ns::range(x, x + 250'000).map([](number y) { return std::sin(double(y)); });
  };
  numbers(3).across(world()).on(small).flat_map(expand).write_stored(shared_path("spilled"), {.compress = true});
  if (world().rank() != 0) return;
  numbers(3).flat_map(expand).write_stored(shared_path("unspilled"), {.compress = true});
  EXPECT_TRUE(contents(shared_path("spilled")) == contents(shared_path("unspilled")));
}

TEST(Files, LeaveNothingBehindAFailure) {
  const std::string folder = shared_path("failed");
  if (world().rank() == 0) std::filesystem::create_directory(folder);
  const auto fail_late = [](number x) { return x < 999'999 ? x : throw std::range_error("late"); };
  EXPECT_THROW(numbers(1'000'000).across(world()).map(fail_late).write_stored(folder + "/out"), std::range_error);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(Files, OfTextAreSharedEvenWhenCompressed) {
  for (const std::string& path : {shared_path("words.txt"), shared_path("words.zst")}) {
    numbers(100'000).across(world()).on(uneven()).write_lines(path);
    std::atomic<std::uint64_t> own = 0;
    const auto parse = [&](std::string_view line) { return ++own, number{std::stoll(std::string(line))}; };
    EXPECT_EQ(ns::lines(path).across(world()).map(parse).to_vector(), numbers(100'000).to_vector());
    EXPECT_EQ(summed(own), 100'000);
    EXPECT_GT(own, 0);
    own = 0;
    EXPECT_EQ(ns::lines(path).map(parse).across(world()).count(), 100'000);
    EXPECT_EQ(summed(own), 100'000) << "a stage before across() ran on lines that were only skimmed";
    expect_same(ns::lines(path), [&](auto s) { return s.map(parse).collect(fingerprint()); });
  }
}

TEST(Files, MayBeDamagedPastTheFirstMatch) {
  const std::string path = shared_path("cut.gz");
  ns::range(0, 100'000).across(world()).map([](int x) { return std::to_string(x); }).write_lines(path);
  if (world().rank() == 0) std::filesystem::resize_file(path, std::filesystem::file_size(path) * 9 / 10);
  meet();
  const auto has = [&](std::string_view wanted) {
    return ns::lines(path).across(world()).on(uneven()).any_match(
        [=](std::string_view line) { return line == wanted; });
  };
  for (const char* wanted : {"0", "20000", "40000", "60000", "70000"}) EXPECT_TRUE(has(wanted));
  EXPECT_THROW(has("99999"), ns::file_error);
}

}  // namespace
