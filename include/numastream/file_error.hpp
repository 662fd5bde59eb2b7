#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numastream/error.hpp"

namespace numastream {

/// A file cannot be read or written. The message reads `PATH: byte OFFSET: CAUSE`.
class file_error : public error {
 public:
  file_error(const std::string& path, std::optional<std::uint64_t> offset, std::string_view cause);

  [[nodiscard]] std::string path() const { return {what(), path_size_}; }

  /// Where in the file the fault is. Absent when it concerns the whole file, such as a missing one.
  [[nodiscard]] std::optional<std::uint64_t> offset() const noexcept { return offset_; }

 private:
  std::size_t path_size_;
  std::optional<std::uint64_t> offset_;
};

}  // namespace numastream
