#include "files/text_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

namespace numastream::detail {
namespace {

using namespace std::string_view_literals;

struct signature {
  std::string_view bytes;
  std::string_view format;
  std::optional<text_encoding> encoding;

  /// Compares up to the length of the shorter. A question mark stands for any byte.
  [[nodiscard]] bool agrees_with(std::string_view start) const {
    const auto same = [](char own, char other) { return own == other || own == '?'; };
    return std::ranges::equal(bytes.substr(0, start.size()), start.substr(0, bytes.size()), same);
  }
};

constexpr std::array signatures{
    signature{"\x1f\x8b\x08", "gzip", text_encoding::gzip},
    signature{"\x28\xb5\x2f\xfd", "zstd", text_encoding::zstd},
    signature{"\x50\x2a\x4d\x18", "zstd", text_encoding::zstd},  // The skippable frame that pzstd starts with.
    signature{"\xfd\x37\x7a\x58\x5a\x00"sv, "xz", {}},
    signature{"BZh?1AY&SY", "bzip2", {}},
    signature{"\x04\x22\x4d\x18", "lz4", {}},
    signature{"PK\x03\x04", "zip", {}},
};

}  // namespace

text_file::text_file(std::string path) : path_(std::move(path)) {
  if (names_standard_input(path_)) return;
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) throw_system_error(path_, {}, "cannot open");
  // Opening and closing a named pipe would disturb its writer.
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return;

  const file input = file::open_stream(path_);
  status = input.status();
  const auto size = static_cast<std::uint64_t>(status.st_size);
  std::array<std::byte, 4096> start{};
  const std::size_t expected = std::min<std::uint64_t>(size, start.size());
  // Files under /proc report size 0, and those under /sys a whole page, whatever they hold.
  if (size == 0 && TEMP_FAILURE_RETRY(::pread(input.descriptor(), start.data(), 1, 0)) != 0) return;
  if (input.read_up_to(0, start, expected) < expected) return;
  size_ = size;
  inode_ = status.st_ino;
  stamp_.emplace(input, file_stamp::growth::is_allowed);
  const std::string_view text = as_text(start).substr(0, expected);
  splittable_ = encoding_of(input, text) == text_encoding::plain;
  without_byte_order_mark(input, text);
}

file text_file::open() const {
  file input = file::open_stream(path_);
  if (size_ && input.status().st_ino != inode_) input.fail({}, "was replaced by another file during the run");
  if (stamp_) {
    input.watch(*stamp_);
  } else if (names_standard_input(path_) && S_ISREG(input.status().st_mode) && input.size() > 0) {
    input.watch(file_stamp(input, file_stamp::growth::is_allowed));
  }
  return input;
}

bool could_begin_signature(std::string_view start) {
  return std::ranges::any_of(signatures, [&](const signature& known) {
    return start.size() < known.bytes.size() && known.agrees_with(start);
  });
}

text_encoding encoding_of(const file& input, std::string_view start) {
  for (const signature& known : signatures) {
    if (start.size() < known.bytes.size() || !known.agrees_with(start)) continue;
    if (known.encoding) return *known.encoding;
    input.fail(0, "is compressed with " + std::string(known.format) + "; only gzip and zstd are read, so unpack it");
  }
  if (input.path().ends_with(".gz")) return text_encoding::gzip;
  return input.path().ends_with(".zst") ? text_encoding::zstd : text_encoding::plain;
}

std::string_view without_byte_order_mark(const file& input, std::string_view start) {
  const bool utf32 = start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv);
  if (utf32 || start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    const std::string name = utf32 ? "UTF-32" : "UTF-16";
    input.fail(0, "starts with a " + name + " byte order mark; convert it with iconv -f " + name + " -t UTF-8");
  }
  return start.substr(start.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

void check_line_size(const file& input, std::string_view text, std::uint64_t end_offset) {
  if (text.size() <= max_line_size) return;
  // Earlier lines can lie only within the first chunk's worth of bytes.
  const std::size_t before = text.substr(0, max_chunk_size).find_last_of("\r\n");
  const std::size_t size = before == std::string_view::npos ? text.size() : text.size() - before - 1;
  if (size > max_line_size) input.fail(end_offset - size, "a line is longer than the limit of 256 MiB");
}

}  // namespace numastream::detail
