#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

namespace support {

/// Runs `body` in a freshly started copy of the test program, which must pass its checks and write nothing to stderr.
/// For what cannot be undone: system-call filters, cgroups, and settings that are read once.
inline void in_child_process(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto checked = [&] {
    body();
    const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(checked(), testing::ExitedWithCode(0), "^$");
}

}  // namespace support
