#include <fcntl.h>
#include <gtest/gtest.h>
#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include <filesystem>
#include <numastream/numastream.hpp>
#include <thread>

#include "support/throws.hpp"

namespace {

namespace ns = numastream;
using column = ns::stored<std::uint64_t>;

constexpr std::size_t page = 4096;
constexpr std::size_t per_page = page / sizeof(std::uint64_t);
constexpr std::size_t pages = 8192;

bool in_guest(std::string_view layout) {
  const char* const current = std::getenv("NUMASTREAM_GUEST");
  return current != nullptr && current == layout;
}

/// Who read each page, by `getcpu`, and where the page cache holds it, by `move_pages`.
class paper_page_cache : public testing::Test {
 protected:
  void SetUp() override {
    if (!in_guest("paper")) GTEST_SKIP() << "needs the 4x4 guest";
    // The tests share the file, which ends with the guest's disk. Each sets up the page cache that it needs.
    if (!std::filesystem::exists(path)) write_numbers();
    reopen();
  }

  void TearDown() override { close(descriptor); }

  void write_numbers() const {
    ns::range(std::size_t{0}, pages * per_page).on(exec).write_stored(path);
    std::filesystem::permissions(path, static_cast<std::filesystem::perms>(0644));
  }

  void reopen() { close(std::exchange(descriptor, open(path.c_str(), O_RDONLY))); }

  void evict() const { ASSERT_EQ(posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED), 0); }

  void cache_on(int node) const {
    evict();
    std::thread([&] {
      numa_run_on_node(node);
      std::vector<char> buffer(1 << 20);
      for (off_t at = 0; pread(descriptor, buffer.data(), buffer.size(), at) > 0;) at += std::ssize(buffer);
    }).join();
  }

  /// Each page's node, or a negative number for one that is not cached.
  [[nodiscard]] std::vector<int> cached_nodes() const {
    auto* const start = static_cast<char*>(mmap(nullptr, pages * page, PROT_READ, MAP_SHARED, descriptor, 0));
    std::vector<unsigned char> resident(pages);
    mincore(start, pages * page, resident.data());
    std::vector<void*> addresses(pages);
    for (std::size_t i = 0; i < pages; ++i) {
      addresses[i] = start + i * page;
      if (resident[i] != 0) static_cast<void>(*static_cast<volatile char*>(addresses[i]));
    }
    std::vector<int> nodes(pages, -1);
    move_pages(0, pages, addresses.data(), nullptr, nodes.data(), 0);
    munmap(start, pages * page);
    return nodes;
  }

  /// Scans the file, as root or as a user who can only read it.
  ns::locality_report scan(const column& source, bool as_root = true) {
    ns::locality_report report;
    EXPECT_EQ(seteuid(as_root ? 0 : 65534), 0);
    ns::from(source).on(exec).measure(report).for_each([&](std::uint64_t i) {
      if (i % per_page == 0) readers[i / per_page] = numa_node_of_cpu(sched_getcpu());
    });
    EXPECT_EQ(seteuid(0), 0);
    EXPECT_EQ(report.unknown_bytes(), 0U) << report;
    return report;
  }

  static double share(const std::vector<int>& nodes, int node) {
    return static_cast<double>(std::ranges::count(nodes, node)) / pages;
  }

  [[nodiscard]] double local_share() const {
    const std::vector<int> nodes = cached_nodes();
    std::size_t local = 0;
    for (std::size_t i = 0; i < pages; ++i) local += nodes[i] == readers[i] ? 1 : 0;
    return static_cast<double>(local) / pages;
  }

  static double local_share(const ns::locality_report& report) {
    return static_cast<double>(report.local_bytes()) / (pages * page);
  }

  ns::executor exec{{.stealing = ns::stealing::none}};
  std::string path = std::filesystem::temp_directory_path() / "page-cache.nsc";
  int descriptor = -1;
  std::vector<int> readers = std::vector<int>(pages, -1);
};

TEST_F(paper_page_cache, a_cold_scan_partitions_it_and_the_next_scan_is_local) {
  for (const bool as_root : {true, false}) {
    evict();
    ASSERT_TRUE(std::ranges::all_of(cached_nodes(), [](int node) { return node < 0; }));
    scan(column::open(path), as_root);
    for (int node = 0; node < 4; ++node) EXPECT_NEAR(share(cached_nodes(), node), 0.25, 0.05);
    const ns::locality_report second = scan(column::open(path), as_root);
    EXPECT_GE(local_share(), 0.95);
    EXPECT_NEAR(local_share(second), local_share(), 0.03);
  }
}

TEST_F(paper_page_cache, on_one_node_is_reported_there_and_draws_the_work) {
  cache_on(2);
  ASSERT_GT(share(cached_nodes(), 2), 0.99);
  for (const bool as_root : {true, false}) {
    const ns::locality_report report = scan(column::open(path), as_root);
    EXPECT_GT(share(readers, 2), 0.99);
    EXPECT_GT(report.bytes(2, 2), pages * page * 0.99) << report;
  }
}

TEST_F(paper_page_cache, is_reported_where_it_is_when_homes_are_ignored) {
  cache_on(0);
  exec = ns::executor({.stealing = ns::stealing::any});
  for (const bool as_root : {true, false}) {
    const ns::locality_report report = scan(column::open(path), as_root);
    for (int node = 0; node < 4; ++node) {
      EXPECT_NEAR(static_cast<double>(report.bytes(node, 0)) / (pages * page), share(readers, node), 0.03) << report;
    }
    EXPECT_LT(local_share(report), 0.9);
  }
}

TEST_F(paper_page_cache, is_partitioned_by_writing) {
  write_numbers();
  reopen();
  for (int node = 0; node < 4; ++node) EXPECT_NEAR(share(cached_nodes(), node), 0.25, 0.03);
}

TEST_F(paper_page_cache, draws_the_work_on_text_too) {
  path += ".txt";
  ns::range(0, pages).map([](auto) { return std::string(page - 1, 'x'); }).write_lines(path);
  reopen();
  cache_on(3);
  ns::locality_report report;
  const auto on_node_3 = [](std::string_view) { return numa_node_of_cpu(sched_getcpu()) == 3; };
  EXPECT_GT(ns::lines(path).on(exec).measure(report).filter(on_node_3).count(), pages * 0.99);
  EXPECT_GT(report.bytes(3, 3), pages * page * 0.99) << report;
}

TEST_F(paper_page_cache, is_left_cold_by_direct_reads_and_a_loaded_file_is_placed) {
  evict();
  const column loaded = column::open(path, {.direct = true}).load(exec);
  const std::vector<int> nodes = cached_nodes();
  EXPECT_LT(std::ranges::count_if(nodes, [](int node) { return node >= 0; }), pages / 100);
  const auto is_local = [](const std::uint64_t& element) {
    if (element % per_page != 0) return false;
    int node = -1;
    get_mempolicy(&node, nullptr, 0, const_cast<std::uint64_t*>(&element), MPOL_F_NODE | MPOL_F_ADDR);
    return node == numa_node_of_cpu(sched_getcpu());
  };
  EXPECT_GT(ns::from(loaded).on(exec).filter(is_local).count(), pages * 0.99);
  EXPECT_GT(local_share(scan(loaded)), 0.99);
  for (int node = 0; node < 4; ++node) EXPECT_NEAR(share(readers, node), 0.25, 0.07);
}

TEST(paper_full_disk, leaves_the_old_file_and_nothing_else) {
  if (!in_guest("paper")) GTEST_SKIP() << "mounts a file system, so it runs only in the guest";
  const std::filesystem::path disk = std::filesystem::temp_directory_path() / "small-disk";
  std::filesystem::create_directory(disk);
  ASSERT_EQ(mount("tmpfs", disk.c_str(), "tmpfs", 0, "size=1m"), 0);
  const auto write = [&](std::size_t count) { ns::range(std::size_t{0}, count).write_stored(disk / "column"); };
  write(101);
  for (const std::size_t count : {200'000, 2'000'000}) {
    EXPECT_THROW(write(count), ns::file_error);
    EXPECT_EQ(ns::from(column::open(disk / "column")).sum(), 5050U);
    EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(disk)), 1);
  }
  umount(disk.c_str());
}

TEST(paper_mounted_file, is_refused_before_any_work) {
  if (!in_guest("paper")) GTEST_SKIP() << "mounts a file, so it runs only in the guest";
  const std::filesystem::path target = std::filesystem::temp_directory_path() / "mounted.txt";
  ns::of("old").write_lines(target);
  ASSERT_EQ(mount(target.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), 0);
  bool ran = false;
  EXPECT_THAT([&] { ns::of("new").peek([&](const auto&) { ran = true; }).write_lines(target); },
              support::fails_with("is a mount point"));
  EXPECT_FALSE(ran);
  EXPECT_EQ(ns::lines(target).find_first(), "old");
  umount(target.c_str());
}

}  // namespace
