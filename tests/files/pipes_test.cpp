#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "files/files.hpp"

namespace {

using namespace std::literals;

class pipes : public with_files {
 protected:
  pipes() { mkfifo(pipe.c_str(), 0600); }

  /// Writes each part to the pipe, with a pause that is long enough for the reader to notice.
  std::jthread feed(strings parts) {
    return std::jthread([this, parts = std::move(parts)] {
      std::ofstream out(pipe, std::ios::binary);
      for (const std::string& part : parts) {
        out << part << std::flush;
        std::this_thread::sleep_for(40ms);
      }
    });
  }

  std::string pipe = path("pipe");
};

TEST_F(pipes, silence_may_fall_anywhere) {
  for (const std::size_t grain : {1, 1000}) {
    const std::jthread writer = feed({"\xef", "\xbb\xbfx\r", "\nb", "c\nd\r", "\r", "\ne"});
    EXPECT_EQ(lines_of({pipe}, grain), (strings{"x", "bc", "d", "", "e"}));
  }
}

TEST_F(pipes, compressed_data_is_recognised) {
  save_lines({"a", "b"}, path("text.gz"));
  const std::string bytes = contents(path("text.gz"));
  const std::jthread writer = feed({bytes.substr(0, 1), bytes.substr(1, 12), bytes.substr(13), bytes});
  EXPECT_EQ(lines_of({pipe}), (strings{"a", "b", "a", "b"}));
}

TEST_F(pipes, carry_more_than_they_hold_from_one_stream_to_another) {
  strings lines;
  for (int i = 0; i < 400'000; ++i) lines.push_back(std::to_string(i));
  const std::jthread writer([&] { save_lines(lines, pipe); });
  EXPECT_TRUE(lines_of({pipe}) == lines);
}

TEST_F(pipes, standard_input_is_read_from_where_it_stands) {
  const int original = dup(STDIN_FILENO);
  const int text = open(save("text", "header\na\nb\n").c_str(), O_RDONLY);
  dup2(text, STDIN_FILENO);
  for (const char* name : {"-", "/dev/stdin"}) {
    lseek(STDIN_FILENO, 7, SEEK_SET);
    EXPECT_EQ(lines_of({name}), (strings{"a", "b"}));
  }
  dup2(original, STDIN_FILENO);
  close(original);
  close(text);
}

TEST_F(pipes, a_run_that_is_over_does_not_wait_for_the_writer) {
  const int writer = open(pipe.c_str(), O_RDWR);
  ASSERT_EQ(write(writer, "a\nb\nc\n", 6), 6);
  const auto fail_at_c = [](std::string_view line) {
    if (line == "c") throw std::domain_error("c");
  };
  EXPECT_THROW(ns::lines(pipe).grain(1000).for_each(fail_at_c), std::domain_error);
  close(writer);
}

}  // namespace
