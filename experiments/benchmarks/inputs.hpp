#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string>

constexpr std::uint64_t mix(std::uint64_t i) {
  std::uint64_t z = (i + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

/// A name for a file that is deleted with it.
struct scratch_file {
  explicit scratch_file(const std::string& name)
      : path(std::filesystem::temp_directory_path() / ("numastream-" + std::to_string(getpid()) + "-" + name)) {}
  scratch_file(const scratch_file&) = delete;
  ~scratch_file() { std::filesystem::remove(path); }

  std::string path;
};
