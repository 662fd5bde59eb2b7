#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "files/io_buffer.hpp"
#include "files/text_file.hpp"

namespace numastream::detail {

/// A file's bytes from start to end, decompressed if need be.
class text_decoder {
 public:
  explicit text_decoder(const text_file& source);
  text_decoder(const text_decoder&) = delete;
  text_decoder& operator=(const text_decoder&) = delete;
  ~text_decoder();

  /// Fills some of `out` and returns how much. Zero means the end, and `nullopt` that a pipe has no data for now.
  std::optional<std::size_t> read(std::span<std::byte> out);

  [[nodiscard]] const file& input() const noexcept { return input_; }
  [[nodiscard]] bool is_regular() const noexcept { return size_.has_value(); }

  /// How many bytes have been read from the file.
  [[nodiscard]] std::uint64_t offset() const noexcept { return offset_; }

  class decompressor;

 private:
  std::optional<std::size_t> read_raw(std::span<std::byte> out);
  bool read_more_pending();
  std::optional<std::size_t> decompress(std::span<std::byte> out);

  file input_;
  std::optional<std::uint64_t> size_;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  bool identified_ = false;
  io_buffer raw_;
  byte_span pending_;  // Read into `raw_`, and not yet used.
  std::unique_ptr<decompressor> decompressor_;
};

}  // namespace numastream::detail
