#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "property/program.hpp"
#include "support/executors.hpp"
#include "support/sanitizers.hpp"

namespace property {
namespace {

numbers run_somehow(const program& text, std::mt19937& random) {
  const auto& executors = support::executors();
  const std::size_t grain = std::array{0, 0, 1, 3, 100}[random() % 5];
  return run_on_numastream(text, executors[random() % executors.size()],
                           text.source.argument > 600 && grain < 100 ? 0 : grain);
}

// --gtest_random_seed=N tries other pipelines.
std::mt19937 seeded() { return std::mt19937(GTEST_FLAG_GET(random_seed)); }

TEST(property, random_pipelines_equal_plain_loops) {
  std::mt19937 random = seeded();
  for (int round = 0; round < (support::sanitized ? 100 : 1500); ++round) {
    const program text = random_program(random, all_stages());
    ASSERT_EQ(run_somehow(text, random), run_as_loops(text)) << to_string(text);
  }
}

TEST(property, random_pipelines_equal_plain_loops_when_they_spill) {
  std::mt19937 random = seeded();
  const numastream::executor small({.workers = 3, .topology = support::simulated(1).topology(), .memory = "64K"});
  for (int round = 0; round < (support::sanitized ? 4 : 40); ++round) {
    program text = random_program(random, all_stages());
    text.source.argument = 3000 + round;
    text.stages.insert(text.stages.begin(), {{"widen", 20}, {round % 2 == 0 ? "records" : "distinct", 30}});
    ASSERT_EQ(run_on_numastream(text, small, 0), run_as_loops(text)) << to_string(text);
  }
}

// Runs the `java` on the PATH. The shell reads the paths from the environment, so they need no quoting.
std::istringstream java(const std::string& input_file) {
  setenv("STREAMS_SOURCE", STREAMS_SOURCE, 1);
  setenv("STREAMS_INPUT", input_file.c_str(), 1);
  FILE* const output = popen(R"(java "$STREAMS_SOURCE" ${STREAMS_INPUT:+"$STREAMS_INPUT"})", "r");
  std::string text;
  for (int next = 0; (next = std::fgetc(output)) != EOF;) text += static_cast<char>(next);
  EXPECT_EQ(pclose(output), 0) << "this test needs a JDK, version 17 or later";
  return std::istringstream(text);
}

TEST(differential, random_pipelines_equal_javas) {
  if (support::sanitized) GTEST_SKIP() << "the same code runs in the test against plain loops";
  int version = 0;
  ASSERT_TRUE(java("") >> version);
  std::cout << "Java " << version << (version >= 24 ? ", with gatherers\n" : ", which has no gatherers\n");
  std::mt19937 random = seeded();
  std::vector<program> programs(1000);
  const std::string path = testing::TempDir() + "numastream_programs_" + std::to_string(getpid());
  {
    std::ofstream file(path);
    for (program& text : programs) {
      text = random_program(random, stages_in_java(version));
      file << to_string(text) << '\n';
    }
  }
  std::istringstream answers = java(path);
  std::filesystem::remove(path);
  for (const program& text : programs) {
    std::string line;
    ASSERT_TRUE(std::getline(answers, line));
    std::istringstream words(line);
    ASSERT_EQ(run_somehow(text, random), numbers(std::istream_iterator<number>(words), {})) << to_string(text);
  }
}

}  // namespace
}  // namespace property
