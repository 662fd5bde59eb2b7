#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "numastream/detail/memory/bytes.hpp"
#include "numastream/detail/memory/spill_file.hpp"

namespace numastream::detail {

/// Records that are appended, and then read in order. All but the last chunk of them are in a file.
class spill_log {
 public:
  spill_log(spill_file& file, std::size_t chunk_bytes) noexcept : file_(&file), chunk_bytes_(chunk_bytes) {}

  /// Where to write the next record. No record is split between chunks.
  bytes& next_record() {
    if (tail_.size() >= chunk_bytes_) write_tail();
    return tail_;
  }

  /// Gives the disk space back.
  void clear() noexcept;

  /// The log must not change while it is read.
  class reader {
   public:
    explicit reader(const spill_log& log) noexcept : log_(&log) {}

    /// What is left of the current chunk, for the caller to take one record from. Empty at the end.
    std::span<const std::byte>& next_record() {
      if (rest_.empty()) read_chunk();
      return rest_;
    }

   private:
    void read_chunk();

    const spill_log* log_;
    std::size_t next_chunk_ = 0;
    bytes chunk_;
    std::span<const std::byte> rest_;
  };

 private:
  struct chunk {
    std::uint64_t offset;
    std::size_t size;
  };

  void write_tail();

  spill_file* file_;
  std::size_t chunk_bytes_;
  std::vector<chunk> written_;
  bytes tail_;
};

}  // namespace numastream::detail
