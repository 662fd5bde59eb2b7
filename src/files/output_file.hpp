#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "memory/file.hpp"

namespace numastream::detail {

/// A file that takes the place of `path` whole, on `commit`, or not at all.
/// Pipes, devices, `-` and `/dev/stdout` cannot be replaced, so they are written as they are.
class output_file {
 public:
  explicit output_file(const std::string& path, stop_check stop = stop_check());
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;

  [[nodiscard]] const file& contents() const noexcept { return contents_; }

  /// Whether this is a pipe or the like, which takes its bytes in order only.
  [[nodiscard]] bool is_stream() const noexcept { return target_.empty(); }

  /// A nameless file on the same file system.
  [[nodiscard]] file scratch() const;

  /// Gives the unfinished file a hidden name, by which other processes can `join` it. Empty for a stream.
  std::string share();
  /// Opens such a file for writing, as `writer` number 1 or above, if this process can. Errors call it `path`.
  static std::optional<file> join(const std::string& shared_name, const std::string& path, std::size_t writer);

  void commit();

 private:
  /// Unlinked at the end, unless it is empty.
  struct temporary_name {
    temporary_name() = default;
    temporary_name(const temporary_name&) = delete;
    temporary_name& operator=(const temporary_name&) = delete;
    ~temporary_name();

    std::string text;
  };

  file open(const std::string& path);
  [[nodiscard]] bool give_name();

  stop_check stop_;
  std::string target_;        // The path with its links resolved.
  temporary_name temporary_;  // The name of the contents before `commit`, while they have one.
  file contents_;
};

void flush_to_disk(const file& contents);

}  // namespace numastream::detail
