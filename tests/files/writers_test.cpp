#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "files/files.hpp"
#include "support/child_process.hpp"
#include "support/deny_system_calls.hpp"
#include "support/sanitizers.hpp"

namespace {

namespace fs = std::filesystem;

class writers : public with_files {
 protected:
  /// Writes a few megabytes, and calls `midway` once during that.
  void write(int way, const std::function<void()>& midway) const {
    write(way, ns::range(std::uint64_t{0}, std::uint64_t{2'000'000}).map([&midway](std::uint64_t i) {
      if (i == 1'500'000) midway();
      return i * i * 0x9e3779b97f4a7c15;
    }));
  }

  /// Writes to `target` in one of `ways` ways.
  template <class Node>
  void write(int way, ns::stream<Node> values) const {
    if (way < 2) return values.write_stored(target, {.compress = way == 1});
    if (way == 2) return values.write_raw(target);
    way == 3 ? values.write_npy(target) : values.write_lines(target);
  }

  /// Starts no worker, so that a child can still start its own.
  [[nodiscard]] numbers read(int way) const {
    if (way == 4) {
      std::ifstream text(target);
      return {std::istream_iterator<std::uint64_t>(text), {}};
    }
    using column = ns::stored<std::uint64_t>;
    return ns::from(way < 2    ? column::open(target)
                    : way == 2 ? column::open_raw(target)
                               : column::open_npy(target))
        .sequential()
        .to_vector();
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

TEST_F(writers, kill_9_at_any_moment_leaves_the_old_file_or_the_new_one) {
  constexpr std::uint64_t length = 100'000;
  const auto generation = [](std::uint64_t number) {
    numbers values(length);
    std::iota(values.begin(), values.end(), number * length);
    return values;
  };
  std::mt19937 random(1);
  for (int round = 0; round < (support::sanitized ? 20 : 200); ++round) {
    const int way = round % ways;
    std::array<int, 2> finished{};
    ASSERT_EQ(pipe(finished.data()), 0);
    const auto started = std::chrono::steady_clock::now();
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    // The child replaces the file again and again, and sends a byte after each time.
    if (child == 0) {
      close(finished[0]);
      try {
        for (std::uint64_t number = 1;; ++number) {
          auto values = ns::from(generation(number));
          // ThreadSanitizer lets no thread start in the child of a process that has two.
          write(way, support::thread_sanitized ? values.sequential() : std::move(values));
          if (::write(finished[1], "", 1) != 1) break;
        }
      } catch (const std::exception& problem) {
        std::fputs(problem.what(), stderr);
      }
      _exit(1);
    }
    close(finished[1]);
    char byte = 0;
    std::uint64_t writes = ::read(finished[0], &byte, 1);
    const auto one_write = std::chrono::steady_clock::now() - started;
    std::this_thread::sleep_for(one_write * std::uniform_real_distribution()(random));
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    while (::read(finished[0], &byte, 1) == 1) ++writes;
    close(finished[0]);
    ASSERT_TRUE(testing::KilledBySignal(SIGKILL)(status));
    const numbers found = read(way);
    ASSERT_TRUE(found == generation(writes) || found == generation(writes + 1)) << "round " << round;
  }
}

TEST_F(writers, a_file_system_without_nameless_files_gets_hidden_ones) {
  support::in_child_process([&] {
    support::deny_nameless_files();
    for (int way = 0; way < ways; ++way) {
      save("target", "old");
      const auto look_and_fail = [&] {
        EXPECT_THAT(listing(), testing::ElementsAre(testing::EndsWith(".partial"), "target"));
        throw std::domain_error("midway");
      };
      EXPECT_THROW(write(way, look_and_fail), std::domain_error);
      expect_only_the_old_file();
      write(way, ns::from(numbers{1, 2, 3}));
      EXPECT_EQ(read(way), (numbers{1, 2, 3}));
      EXPECT_EQ(listing(), strings{"target"});
    }
    fs::remove_all(folder);
  });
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
