#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "command/support/policy_grid.hpp"

namespace numastream::command {

/// Where the integers 1..N come from.
enum class source : std::uint8_t { array, heap, generated, file, stored };
/// What is done with them.
enum class kernel : std::uint8_t { sha256, openssl, sum, gather };
/// Whether a file is in the page cache when a run starts.
enum class cache : std::uint8_t { warm, cold };

constexpr std::array<std::string_view, 5> names_of(source /*axis*/) {
  return {"array", "heap", "generated", "file", "stored"};
}
constexpr std::array<std::string_view, 4> names_of(kernel /*axis*/) { return {"sha256", "openssl", "sum", "gather"}; }
constexpr std::array<std::string_view, 2> names_of(cache /*axis*/) { return {"warm", "cold"}; }

template <class Axis>
concept named_axis = requires(Axis value) { names_of(value); };

std::string name_of(named_axis auto value) { return std::string(names_of(value)[static_cast<std::size_t>(value)]); }

struct configuration {
  std::uint64_t count = 0;
  command::kernel kernel = command::kernel::sha256;
  command::source source = command::source::array;
  command::cache cache = command::cache::warm;
  command::policy policy;

  [[nodiscard]] bool reads_file() const { return source == source::file || source == source::stored; }
  [[nodiscard]] bool holds_array() const { return source != source::generated && source != source::stored; }
  [[nodiscard]] bool hashes() const { return kernel == kernel::sha256 || kernel == kernel::openssl; }
  [[nodiscard]] std::uint64_t memory_needed() const;
  [[nodiscard]] axis_values axes() const;

  friend bool operator==(const configuration&, const configuration&) = default;
};

/// An empty axis takes its default.
struct locality_options {
  std::vector<std::uint64_t> counts;
  std::vector<source> sources;
  std::vector<kernel> kernels;
  std::vector<cache> caches;
  policy_grid grid;
  std::optional<std::uint64_t> runs;
  std::uint64_t warmup = 1;
  std::uint64_t seed = 1;
  bool york = false;
};

struct study_plan {
  std::vector<configuration> configurations;
  std::uint64_t runs = 0;
  std::uint64_t warmup = 0;
  std::uint64_t seed = 0;
};

/// Throws `error` if the options leave nothing to run on `machine`.
study_plan plan_study(locality_options options, const topology& machine);

}  // namespace numastream::command
