#pragma once

#include <cstddef>
#include <cstdint>

#include "numastream/detail/base/inline.hpp"

namespace numastream::detail {

/// Up to this many groups come in order of first occurrence.
inline constexpr std::size_t most_ordered_keys = 4096;

/// A worker's own small table keeps repeats out of the exchange. This decides whether it pays, from counts alone.
/// No element passes the table by until it has held more than `most_ordered_keys`.
class table_policy {
 public:
  /// What to do with a key that is not in the table.
  enum class verdict : std::uint8_t {
    insert,
    empty_and_insert,  ///< The table is full, but its keys came in bursts and so will the next.
    pass_by,           ///< The table is full, and goes on serving its hot keys.
    give_up,           ///< The table is to be emptied, and not asked again.
  };

  /// `entry_bytes` is what a key takes in the table. One that is `for_few_keys` gives up as soon as it may.
  table_policy(std::size_t entry_bytes, bool for_few_keys) noexcept;

  [[nodiscard]] NUMASTREAM_INLINE bool is_bypassed() const noexcept { return mode_ == mode::bypassed; }
  NUMASTREAM_INLINE void note_hits(std::size_t count) noexcept { hits_ += count; }
  [[nodiscard]] bool is_much_used(std::size_t table_size) const noexcept { return hits_ > (8 * table_size) + 256; }
  verdict on_miss(std::size_t table_size) noexcept;

  /// Starts afresh, for an empty table.
  void restart() noexcept;
  /// Tells a table that has given up of more input, and after enough of that restarts it.
  void note_positions(std::size_t count) noexcept;

 private:
  enum class mode : std::uint16_t { growing, full, bypassed };

  mode mode_ = mode::growing;
  bool for_few_keys_;
  std::size_t capacity_;
  std::size_t hits_ = 0;  // These two are since the last review.
  std::size_t misses_ = 0;
  std::size_t bypassed_positions_ = 0;
};

}  // namespace numastream::detail
