#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "command/locality/plan.hpp"
#include "numastream/stored.hpp"

namespace numastream::command {

/// York's input: the integers 1..N as big-endian bytes. The file has no name, so it goes when the process does.
class input_file {
 public:
  /// Makes it on the disk of `folder`.
  input_file(const std::filesystem::path& folder, std::uint64_t count, cache state, const executor& reader);
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file();

  [[nodiscard]] stored<std::uint64_t> open() const;

  /// Brings the file into the page cache or evicts it. Throws `error` if the kernel then says otherwise.
  void prepare() const;
  /// How much of the file is in the page cache.
  [[nodiscard]] double cached_share() const;

 private:
  void evict() const;

  std::filesystem::path folder_;
  std::uint64_t count_;
  cache state_;
  executor reader_;
  int descriptor_ = -1;
};

}  // namespace numastream::command
