#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "command/support/scratch_folder.hpp"

/// The XOR of the SHA-256 digests of 1..1000 as little-endian bytes, from Python's hashlib.
inline constexpr const char* xor_to_1000 = "12e549a8be0b667afe9691db6cbe2d9364c3a174831b4705d6197a8e8a1af38c";

/// Runs the real `numastream` program, in a folder of its own.
class command_test : public testing::Test {
 protected:
  /// `words` are split at spaces, and `more` follow as they are.
  pid_t start(const std::string& words, const std::vector<std::string>& more = {});
  int finish(pid_t child);
  int run(const std::string& words, const std::vector<std::string>& more = {}) { return finish(start(words, more)); }
  /// Expects success and silence on stderr, and parses what --json printed.
  nlohmann::json run_for_json(const std::string& words, const std::vector<std::string>& more = {});
  /// Expects a failure, told in one line that contains `cause`.
  void expect_refusal(const std::string& words, const std::string& cause, const std::vector<std::string>& more = {});

  [[nodiscard]] std::string read(const std::filesystem::path& name) const;
  /// Returns once the file has this many lines.
  void await_lines(const std::filesystem::path& name, int lines) const;
  /// Saves an hwloc synthetic description as machine.xml, or without one this host.
  void write_machine(const char* description = nullptr) const;
  /// From now on, the program runs as under Docker.
  void deny_numa_calls();

  numastream::command::scratch_folder folder;
  std::function<void()> before_exec = [] {};
  std::string out;
  std::string err;
};

/// The one item of `list` that has all of these fields.
const nlohmann::json& the_one(const nlohmann::json& list, const nlohmann::json& fields);
