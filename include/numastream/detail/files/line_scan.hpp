#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// Neighbouring lines of one file. They last until the same worker's next call.
struct line_batch {
  std::span<const std::string_view> lines;
  std::string_view file;
  std::uint64_t first_number = 0;
  bool stream_ended = false;  ///< Only when there are no lines.
};

/// One run's access to text files. A position is a byte, and yields the line that starts there.
class line_scan {
 public:
  /// Line numbers cost parallelism, so they are right only if `numbered`.
  static std::shared_ptr<line_scan> open(const std::vector<std::string>& paths, bool numbered, const run& owner);

  virtual ~line_scan() = default;

  [[nodiscard]] virtual extent positions() const = 0;
  virtual home home_of(std::size_t position) = 0;

  /// Starts this worker on the positions `[lo, hi)`.
  virtual void start(const block& at, std::size_t lo, std::size_t hi) = 0;

  /// The next lines that start in those positions, or none when there are no more.
  virtual line_batch next(const block& at) = 0;
};

}  // namespace numastream::detail
