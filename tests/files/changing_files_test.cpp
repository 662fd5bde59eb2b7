#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <mutex>

#include "files/files.hpp"

namespace {

using column = ns::stored<std::uint64_t>;

class changing_files : public with_files {
 protected:
  /// Counts the elements, and calls `change` at the first.
  template <class Stream>
  static std::size_t count_during(Stream elements, const std::function<void()>& change) {
    std::once_flag once;
    return elements.sequential().peek([&](const auto&) { std::call_once(once, change); }).count();
  }

  /// As `cp` does it: into the same inode.
  void copy_new_over_old() const { std::ofstream(path("old"), std::ios::binary) << contents(path("new")); }
};

numbers counting(std::uint64_t first, std::size_t count) { return ns::range(first, first + count).to_vector(); }

TEST_F(changing_files, that_are_overwritten_during_a_run_are_an_error) {
  const auto copy = [&] { copy_new_over_old(); };
  for (const std::size_t new_count : {200'000, 250'000}) {
    const auto write_both = [&](auto write) {
      write(ns::from(counting(2'000'000, new_count)), path("new"));
      write(ns::from(counting(1'000'000, 200'000)), path("old"));
    };
    write_both([](auto values, const std::string& to) { values.write_npy(to); });
    EXPECT_FAILURE(count_during(ns::from(column::open_npy(path("old"))), copy), path("old"), "overwritten");
    write_both([](auto values, const std::string& to) { values.write_stored(to); });
    EXPECT_FAILURE(count_during(ns::from(column::open(path("old"))), copy), path("old"), "overwritten");
    write_both([](auto values, const std::string& to) { values.write_raw(to); });
    EXPECT_FAILURE(count_during(ns::from(column::open_raw(path("old"))), copy), path("old"), "overwritten");
    write_both([](auto values, const std::string& to) { values.write_lines(to); });
    EXPECT_FAILURE(count_during(ns::lines(path("old")), copy), path("old"), "overwritten");
    write_both([](auto values, const std::string& to) { values.write_lines(to); });
    EXPECT_FAILURE(count_during(ns::numbered_lines(path("old")), copy), path("old"), "overwritten");
  }
}

TEST_F(changing_files, that_only_grow_are_read_to_their_old_size) {
  const auto append = [&] { std::ofstream(path("log"), std::ios::app) << "1234567\n"; };
  ns::range(1'000'000, 1'200'000).write_lines(path("log"));
  EXPECT_EQ(count_during(ns::lines(path("log")), append), 200'000);
  EXPECT_EQ(count_during(ns::from(column::open_raw(path("log"))), append), 200'001);
}

TEST_F(changing_files, under_a_lease_are_read_when_it_is_given_up) {
  const int holder = open(save("leased", "a\nb\n").c_str(), O_RDONLY);
  const auto before = std::signal(SIGIO, SIG_IGN);
  if (fcntl(holder, F_SETLEASE, F_WRLCK) != 0) GTEST_SKIP() << "this file system has no leases";
  std::future<std::size_t> count = std::async(std::launch::async, count_lines_of, path("leased"));
  // The kernel shows the lease as it is to become, once somebody has asked for the file.
  while (fcntl(holder, F_GETLEASE) == F_WRLCK) sched_yield();
  EXPECT_EQ(count.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  close(holder);
  EXPECT_EQ(count.get(), 2);
  std::signal(SIGIO, before);
}

}  // namespace
