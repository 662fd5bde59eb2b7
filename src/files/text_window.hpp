#pragma once

#include <cstdint>
#include <string_view>

#include "files/io_buffer.hpp"
#include "files/text_file.hpp"

namespace numastream::detail {

/// Finds the lines that start in a range of a plain file's bytes. It keeps what it read last, so that short steps
/// cost nothing.
class text_window {
 public:
  text_window(const text_file& source, io_buffer& buffer)
      : input_(source.open()), size_(source.size().value_or(0)), buffer_(&buffer) {}

  /// The lines that start between `from` and some point up to `to`, to which it advances `from`.
  /// They last until the next call. It reads ahead as far as `read_limit`.
  std::string_view take(std::uint64_t& from, std::uint64_t to, std::uint64_t read_limit);

  [[nodiscard]] const file& input() const noexcept { return input_; }

  /// Whether the last `take` had to go to the file.
  [[nodiscard]] bool has_just_read() const noexcept { return has_just_read_; }

 private:
  void read_more(std::size_t size);
  std::size_t end_of_line(std::size_t from);

  file input_;
  std::uint64_t size_;
  io_buffer* buffer_;
  std::string_view text_;
  std::uint64_t offset_ = 0;      // Where `text_` starts in the file.
  std::uint64_t usable_end_ = 0;  // What lies past this is there only to finish the last line.
  bool has_just_read_ = false;
};

}  // namespace numastream::detail
