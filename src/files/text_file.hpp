#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "memory/file.hpp"

namespace numastream::detail {

inline constexpr std::size_t max_line_size = std::size_t{256} << 20;

/// Text is read in chunks of whole lines. The last line of one starts within this many bytes.
inline constexpr std::size_t max_chunk_size = std::size_t{256} << 10;

enum class text_encoding : std::uint8_t { plain, gzip, zstd };

/// What a run learns about a text file before it starts. It holds no descriptor, so a run may have any number.
class text_file {
 public:
  explicit text_file(std::string path);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  /// Absent for what can only be read to its end: pipes, devices, and files under /proc and /sys.
  [[nodiscard]] std::optional<std::uint64_t> size() const noexcept { return size_; }

  /// Whether any range of its bytes can be read on its own.
  [[nodiscard]] bool splittable() const noexcept { return splittable_; }

  /// Throws if another file has taken its name meanwhile. Its reads throw once it has been overwritten.
  [[nodiscard]] file open() const;

 private:
  std::string path_;
  std::optional<std::uint64_t> size_;
  bool splittable_ = false;
  ino_t inode_ = 0;
  std::optional<file_stamp> stamp_;
};

inline std::string_view as_text(byte_span bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// Whether more bytes after `start` could change what `encoding_of` says.
bool could_begin_signature(std::string_view start);

/// Tells by a file's first bytes, and then by its name. Throws for archives that are not text and cannot be read.
text_encoding encoding_of(const file& input, std::string_view start);

/// Drops a UTF-8 byte order mark from a file's first lines. Throws for those of UTF-16 and UTF-32.
std::string_view without_byte_order_mark(const file& input, std::string_view start);

/// Throws if the last line of `text`, which has no terminator and ends at `end_offset`, is past the limit.
void check_line_size(const file& input, std::string_view text, std::uint64_t end_offset);

}  // namespace numastream::detail
