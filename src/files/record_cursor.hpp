#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "files/io_buffer.hpp"
#include "files/packing.hpp"
#include "files/record_file.hpp"
#include "files/stored_format.hpp"

namespace numastream::detail {

/// One worker's view of a record file. It keeps the block it read last, so that short steps cost nothing.
class record_cursor {
 public:
  /// `image`, if given, is a checked copy of the file from its `data_offset` on, and is read in its place.
  explicit record_cursor(const record_file& source, const std::byte* image = nullptr);

  /// The first few elements of `[position, end)`, and at least one. They are aligned, and last until the next call.
  byte_span read(std::uint64_t position, std::uint64_t end);

  /// Makes a block the current one, checks it, and returns it as it is stored.
  byte_span read_block(std::uint64_t block);

  /// Where in the file the current block lies.
  [[nodiscard]] const index_entry& block() const noexcept { return entry_; }

  /// The file offset and size of the part of the current block that is attributed to these elements.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> stored_range(std::uint64_t position, std::uint64_t end) const;

  /// Reads and checks an entry of the index.
  index_entry entry_of(std::uint64_t block);

 private:
  struct extent {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    [[nodiscard]] bool contains(std::uint64_t position) const noexcept { return position >= first && position < end; }
  };

  byte_span fetch(std::uint64_t offset, std::size_t size, io_buffer& buffer) const;
  void decode(std::uint64_t position);
  byte_span decompress(std::size_t size);
  byte_span in_native_form(byte_span elements);

  const record_file* source_;
  const std::byte* image_;
  std::size_t alignment_;

  extent block_;
  index_entry entry_;
  byte_span stored_;

  extent decoded_;
  const std::byte* elements_ = nullptr;

  io_buffer entry_buffer_;
  io_buffer stored_buffer_;
  io_buffer decoded_buffer_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{nullptr, ZSTD_freeDCtx};
};

}  // namespace numastream::detail
