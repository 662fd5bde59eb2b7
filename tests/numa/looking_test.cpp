// Asking where pages lie maps none and moves none.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "files/page_cache.hpp"
#include "numa/guest.hpp"
#include "support/child_process.hpp"

namespace {

using namespace guest;

constexpr std::size_t bytes = std::size_t{32} << 20U;
constexpr std::size_t pages = bytes / kernel::page_bytes;

/// A mapping that touches no other, so that numa_maps gives it a line of its own.
class mapping {
 public:
  explicit mapping(int flags, int file = -1)
      : fence_(static_cast<char*>(mmap(nullptr, 3 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    char* const aligned = fence_ + bytes - (reinterpret_cast<std::uintptr_t>(fence_) % bytes);
    start_ = mmap(aligned, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0);
  }
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;
  ~mapping() { munmap(fence_, 3 * bytes); }

  [[nodiscard]] std::span<u64> values() const { return {static_cast<u64*>(start_), bytes / sizeof(u64)}; }

  [[nodiscard]] std::size_t resident_pages() const {
    std::vector<unsigned char> states(pages);
    mincore(start_, bytes, states.data());
    return std::ranges::count(states, 1);
  }

  /// Such as "N1=4096 N2=4096 ...". Unlike move_pages, this file sees pages that balancing has marked.
  [[nodiscard]] std::string pages_by_node() const {
    std::ifstream maps("/proc/self/numa_maps");
    for (std::string line; std::getline(maps, line);) {
      if (std::stoul(line, nullptr, 16) == reinterpret_cast<std::uintptr_t>(start_)) return line.substr(line.find('N'));
    }
    return "";
  }

 private:
  char* fence_;
  void* start_;
};

/// A file of that size with nothing in the page cache.
int cold_file(const std::string& path) {
  std::ofstream(path) << std::string(bytes, 'x');
  const int file = open(path.c_str(), O_RDWR);
  fsync(file);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  return file;
}

/// Schedules and measures a run whose callback reads nothing.
void expect_nothing_is_touched(const mapping& untouched) {
  for (const auto stealing : {ns::stealing::nearest, ns::stealing::none}) {
    const ns::executor exec({.stealing = stealing});
    ns::locality_report report;
    ns::from(untouched.values()).on(exec).measure(report).for_each([](const u64& /*unread*/) {});
    EXPECT_FALSE(ns::from(untouched.values()).on(exec).any_match([](const u64& /*unread*/) { return false; }));
    EXPECT_EQ(untouched.resident_pages(), 0);
    EXPECT_EQ(report.unknown_bytes(), bytes) << report;
  }
}

TEST(paper_looking, leaves_untouched_memory_untouched) {
  expect_nothing_is_touched(mapping(MAP_PRIVATE | MAP_ANONYMOUS));
}

TEST(paper_looking, leaves_a_cold_mapped_file_cold) {
  const int file = cold_file(testing::TempDir() + "cold");
  expect_nothing_is_touched(mapping(MAP_SHARED, file));
  close(file);
}

TEST(paper_looking, starts_no_readahead_in_a_half_cached_file) {
  const std::string path = testing::TempDir() + "half-cached";
  const int file = cold_file(path);
  // Reading on and on leaves a page whose next use would fetch more.
  std::vector<char> buffer(1 << 16);
  for (int i = 0; i < 16; ++i) ASSERT_EQ(read(file, buffer.data(), buffer.size()), buffer.size());
  const mapping view(MAP_SHARED, file);
  const auto cached_pages = [&] {
    for (int reads = 1; reads > 0 && std::ifstream("/sys/block/vda/inflight") >> reads;) std::this_thread::yield();
    return view.resident_pages();
  };
  const std::size_t before = cached_pages();
  const ns::detail::file input = ns::detail::file::open_regular(path);
  std::size_t found = 0;
  for (std::size_t page = 0; page < 1024; ++page) {
    found += ns::detail::cached_node(input, page * kernel::page_bytes, 1) >= 0 ? 1 : 0;
  }
  EXPECT_EQ(found, before);
  EXPECT_EQ(cached_pages(), before);
  close(file);
}

/// Keeps a CPU busy, which is when balancing scans, until it has marked these pages and so hidden them from move_pages.
/// Newer kernels hide none, and there it just works for a while.
void work_until_marked(std::span<const u64> data) {
  const std::clock_t enough = std::clock() + (10 * CLOCKS_PER_SEC);
  while (std::clock() < enough && std::ranges::max(kernel::nodes_of(data.data(), data.size_bytes())) >= 0) {
  }
}

TEST(paper_looking, moves_no_page_under_automatic_balancing) {
  support::in_child_process([] {
    write_setting("/proc/sys/kernel/numa_balancing", "1");
    const mapping heap(MAP_PRIVATE | MAP_ANONYMOUS);
    const std::span<u64> data = heap.values();
    // One half has huge pages and the other small ones.
    for (const int half : {0, 1}) {
      std::jthread([&] {
        kernel::allow_cpus({half == 0 ? 12 : 4});
        prctl(PR_SET_THP_DISABLE, half, 0, 0, 0);
        std::ranges::fill(data.subspan(half * data.size() / 2, data.size() / 2), 1);
      });
    }
    const std::string placed = heap.pages_by_node();
    ASSERT_THAT(placed, testing::StartsWith("N1=4096 N3=4096"));
    for (const auto stealing : {ns::stealing::none, ns::stealing::nearest}) {
      const ns::executor exec({.stealing = stealing});
      work_until_marked(data);
      ns::locality_report report;
      EXPECT_EQ(ns::from(data).on(exec).measure(report).sum(), data.size());
      EXPECT_EQ(heap.pages_by_node(), placed) << to_string(stealing);
      EXPECT_EQ(report.unknown_bytes(), 0) << report;
      if (stealing == ns::stealing::none) {
        EXPECT_EQ(report.bytes(1, 1) + report.bytes(3, 3), bytes) << report;
      }
      EXPECT_EQ(ns::memory_policy::current(), ns::memory_policy());
    }
  });
  write_setting("/proc/sys/kernel/numa_balancing", "0");
}

}  // namespace
