#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>

namespace support {

/// Runs the current test again in a new process, and there alone calls `body`, which must pass its checks and write
/// nothing to stderr. For what cannot be undone: system-call filters, cgroups, and settings that are read once.
/// At most once per test. A death test would do, but needs a writable /tmp, which the guest lacks.
inline void in_child_process(const std::function<void()>& body) {
  if (std::getenv("NUMASTREAM_TEST_CHILD") != nullptr) {
    body();
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string filter = std::string("--gtest_filter=") + test.test_suite_name() + '.' + test.name();
  const int errors = memfd_create("stderr", 0);
  setenv("NUMASTREAM_TEST_CHILD", "1", 1);
  const pid_t child = fork();
  if (child == 0) {
    dup2(errors, STDERR_FILENO);
    execl("/proc/self/exe", "child", filter.c_str(), "--gtest_brief=1", nullptr);
    _exit(127);
  }
  unsetenv("NUMASTREAM_TEST_CHILD");
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  std::ifstream written("/proc/self/fd/" + std::to_string(errors));
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(written), {}), "");
  close(errors);
}

}  // namespace support
