// Text that cannot be split finds its own end, which must not end the stream around it.
#include <gmock/gmock.h>

#include <filesystem>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"

namespace {

namespace ns = numastream;

TEST(files, go_inside_concat_and_flat_map) {
  const std::string stem = testing::TempDir() + "numastream_inner_" + std::to_string(getpid());
  const std::vector<std::string> paths{stem + ".gz", stem + ".txt"};
  const auto numbers = [] { return ns::range(0, 60'000).map([](int x) { return std::to_string(x % 30'000); }); };
  for (const std::string& path : paths) numbers().limit(30'000).write_lines(path);
  const std::vector<std::string> expected = numbers().to_vector();
  const auto lines_of = [](const std::string& path) { return ns::lines(path); };
  for (const ns::executor& exec : {support::simulated(1), support::simulated(4)}) {
    EXPECT_TRUE(ns::concat(lines_of(paths[0]), lines_of(paths[1])).on(exec).to_vector() == expected);
    EXPECT_TRUE(ns::concat(lines_of(paths[1]), lines_of(paths[0])).on(exec).to_vector() == expected);
    EXPECT_TRUE(ns::from(paths).on(exec).flat_map(lines_of).to_vector() == expected);
  }
  for (const std::string& path : paths) std::filesystem::remove(path);
}

}  // namespace
