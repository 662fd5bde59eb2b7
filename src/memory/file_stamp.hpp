#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

namespace numastream::detail {

class file;

/// What a regular file was like when it was opened. Reads that span a change to it would give a mix of old and new.
class file_stamp {
 public:
  enum class growth : std::uint8_t { is_a_change, is_allowed };

  file_stamp(const file& input, growth appending);

  /// Throws `file_error` if the file has been written to since, unless that only added to its end.
  void check(const file& input) const;

 private:
  [[nodiscard]] std::uint64_t checksum_of_ends(const file& input) const;

  std::uint64_t size_;
  std::timespec modified_;
  std::optional<std::uint64_t> ends_;  // Tells a file that has grown from a longer one that was copied over it.
};

}  // namespace numastream::detail
