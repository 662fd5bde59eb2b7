#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace numastream::command {

/// Bytes read by worker node and memory node, added up over runs.
struct traffic {
  std::map<std::pair<int, int>, std::uint64_t> bytes;
  std::map<std::string, std::uint64_t> unknown;  ///< By reason.

  traffic& operator+=(const traffic& other);
  [[nodiscard]] std::uint64_t local_bytes() const;
  [[nodiscard]] std::uint64_t known_bytes() const;
  [[nodiscard]] std::uint64_t unknown_bytes() const;
  [[nodiscard]] std::optional<double> local_share() const;
  /// The local share for a table: "unknown" if the kernel would not say, and a dash if nothing was read.
  [[nodiscard]] std::string local_share_text() const;
};

}  // namespace numastream::command
