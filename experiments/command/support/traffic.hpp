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
  /// Of all bytes, whereas the local share is of the known ones.
  [[nodiscard]] std::optional<double> unknown_share() const;
  /// Never "0.0%" if any byte is unknown, nor "100.0%" if any is known.
  [[nodiscard]] std::string unknown_share_text() const;
  /// For a table: "75.0%", "75.0% (20.0% unknown)", "unknown", or a dash if nothing was read.
  [[nodiscard]] std::string local_share_text() const;
  /// For a title: "75.0% local", or "75.0% local (20.0% unknown)".
  [[nodiscard]] std::string summary() const;
};

}  // namespace numastream::command
