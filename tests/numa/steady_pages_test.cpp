#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace {

// Automatic NUMA balancing hides unbound pages from `move_pages`, and moves them, whenever it likes. These tests
// compare the library with the kernel page by page, so they switch it off, except for those that are about it.
class steady_pages : public testing::Environment {
  void SetUp() override {
    ASSERT_NE(std::getenv("NUMASTREAM_GUEST"), nullptr) << "these tests run only under tests/guest/run";
    ASSERT_TRUE(std::ofstream("/proc/sys/kernel/numa_balancing") << 0 << std::flush);
  }
};

const testing::Environment* const registered = testing::AddGlobalTestEnvironment(new steady_pages);

}  // namespace
