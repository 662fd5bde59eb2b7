#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "storage/files.hpp"

namespace {

namespace fs = std::filesystem;

class writers : public with_files {
 protected:
  /// Writes a few megabytes to `target` in one of `ways` ways, and calls `midway` once during that.
  void write(int way, void (*midway)()) const {
    auto values = ns::range(std::uint64_t{0}, std::uint64_t{2'000'000}).map([midway](std::uint64_t i) {
      if (i == 1'500'000) midway();
      return i * i * 0x9e3779b97f4a7c15;
    });
    if (way < 2) return values.write_stored(target, {.compress = way == 1});
    if (way == 2) return values.write_raw(target);
    way == 3 ? values.write_npy(target) : values.write_lines(target);
  }

  void expect_only_the_old_file() const {
    EXPECT_EQ(contents(target), "old");
    EXPECT_EQ(listing(), strings{"target"});
  }

  static constexpr int ways = 5;
  std::string target = save("target", "old");
};

TEST_F(writers, an_exception_leaves_the_old_file) {
  for (int way = 0; way < ways; ++way) {
    EXPECT_THROW(write(way, [] { throw std::domain_error("midway"); }), std::domain_error);
    expect_only_the_old_file();
  }
}

TEST_F(writers, a_write_that_the_system_refuses_leaves_the_old_file) {
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{.rlim_cur = 1'000'000, .rlim_max = original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  for (int way = 0; way < ways; ++way) {
    EXPECT_FAILURE(write(way, [] {}), target, "cannot write", "File too large");
    expect_only_the_old_file();
  }
  setrlimit(RLIMIT_FSIZE, &original);
  std::signal(SIGXFSZ, handler);
  EXPECT_FAILURE(save_lines({"a"}, "/dev/full"), "/dev/full", "No space left");
}

TEST_F(writers, kill_9_leaves_the_old_file) {
  for (int way = 0; way < ways; ++way) {
    const pid_t child = fork();
    if (child == 0) {
      write(way, [] { raise(SIGKILL); });
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(testing::KilledBySignal(SIGKILL)(status));
    expect_only_the_old_file();
  }
}

TEST_F(writers, links_and_permissions_stay) {
  chmod(target.c_str(), 0640);
  fs::create_symlink("target", path("link"));
  fs::create_symlink("later", path("dangling"));
  save_lines({"new"}, path("link"));
  save_lines({"first"}, path("dangling"));
  EXPECT_TRUE(fs::is_symlink(path("link")) && fs::is_symlink(path("dangling")));
  EXPECT_EQ(contents(target) + contents(path("later")), "new\nfirst\n");
  EXPECT_EQ(fs::status(target).permissions(), static_cast<fs::perms>(0640));

  const mode_t mask = umask(077);
  save_lines({}, path("fresh"));
  umask(mask);
  EXPECT_EQ(fs::status(path("fresh")).permissions(), static_cast<fs::perms>(0600));
}

TEST_F(writers, a_read_only_file_is_not_replaced) {
  chmod(folder.c_str(), 0777);
  chmod(target.c_str(), 0444);
  const uid_t user = geteuid();
  ASSERT_TRUE(user != 0 || seteuid(65534) == 0);
  EXPECT_FAILURE(save_lines({"new"}, target), target, "Permission denied");
  ASSERT_EQ(seteuid(user), 0);
  expect_only_the_old_file();
}

TEST_F(writers, a_descriptor_is_written_where_it_stands) {
  const int log = open(target.c_str(), O_WRONLY | O_APPEND);
  save_lines({"", "new"}, "/dev/fd/" + std::to_string(log));
  EXPECT_FAILURE(store({1}, "/dev/fd/" + std::to_string(log)), "needs a regular file");
  close(log);
  EXPECT_EQ(contents(target), "old\nnew\n");
}

TEST_F(writers, bad_targets_and_endless_streams_are_refused) {
  EXPECT_FAILURE(store({1}, path("no/such/folder")), path("no/such/folder"), "No such file");
  EXPECT_FAILURE(store({1}, folder), folder, "Is a directory");
  EXPECT_FAILURE(store({1}, ""), "No such file");
  EXPECT_THROW(ns::iota(std::uint64_t{0}).write_raw(target), ns::error);
  expect_only_the_old_file();
}

TEST_F(writers, lines_are_strings_or_numbers_that_read_back_exactly) {
  ns::from(std::vector{0.1, -1e300, 3.0}).write_lines(target);
  EXPECT_EQ(contents(target), "0.1\n-1e+300\n3\n");
  const std::string huge(5'000'000, 'x');
  save_lines({"a", "", huge, "b"}, target);
  EXPECT_TRUE(contents(target) == "a\n\n" + huge + "\nb\n");
}

}  // namespace
