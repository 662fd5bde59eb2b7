#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <numastream/numastream.hpp>
#include <string>
#include <vector>

namespace ns = numastream;

/// Gives each test an empty folder.
class with_files : public testing::Test {
 protected:
  with_files();
  ~with_files() override;

  [[nodiscard]] std::string path(const std::string& name) const { return folder + "/" + name; }
  /// Writes a file and returns its path.
  std::string save(const std::string& name, std::string_view bytes) const;
  [[nodiscard]] std::vector<std::string> listing() const;

  std::string folder;
};

using numbers = std::vector<std::uint64_t>;
using strings = std::vector<std::string>;

std::string contents(const std::string& path);
numbers random_numbers(std::size_t count, std::uint64_t mask = ~std::uint64_t{0});

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// The pipelines that many tests share, compiled once.
numbers read_all(const ns::stored<std::uint64_t>& source);
std::uint64_t sum_of(const ns::stored<std::uint64_t>& source);
void store(const numbers& values, const std::string& path, ns::write_options options = {});
strings lines_of(const strings& paths, std::size_t grain = 0);
std::size_t count_lines_of(const std::string& path);
void save_lines(const strings& lines, const std::string& path);

/// The message of the `file_error` that `action` throws.
std::string failure_of(const std::function<void()>& action);

/// By how many KiB `action` raises the peak of this process's memory.
long peak_growth_of(const std::function<void()>& action);

#define EXPECT_FAILURE(statement, ...) \
  EXPECT_THAT(failure_of([&] { static_cast<void>(statement); }), has_all({__VA_ARGS__}))
testing::Matcher<std::string> has_all(const strings& parts);
