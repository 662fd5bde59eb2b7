#pragma once

#include <zstd.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "files/output_file.hpp"
#include "files/stored_format.hpp"
#include "numastream/detail/files/element_type.hpp"

namespace numastream::detail {

/// What a format's index may note of a piece.
struct written_piece {
  std::uint64_t number = 0;
  std::uint64_t offset = 0;
  std::uint64_t checksum = 0;
  std::uint32_t size = 0;
  block_encoding encoding = block_encoding::plain;
};

/// A part of a writer's input, on its way to the file. Every piece but the last is `piece_size` long.
struct output_piece {
  [[nodiscard]] written_piece written_at(std::uint64_t offset) const noexcept {
    return {number, offset, checksum, static_cast<std::uint32_t>(bytes.size()), encoding};
  }

  std::uint64_t number = 0;
  std::span<std::byte> bytes;  ///< The input, and after `encode` what to write.
  block_encoding encoding = block_encoding::plain;
  std::uint64_t checksum = 0;

  // Kept from piece to piece. `bytes` may point into either vector.
  std::vector<std::byte> packed;
  std::vector<std::byte> compressed;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd{nullptr, ZSTD_freeCCtx};
};

/// What sets the output formats apart. `encode` and `written` are called from many threads at once.
/// Any rank may `encode`. The rest is for the one that owns the file.
class output_format {
 public:
  struct layout {
    std::uint64_t data_offset = 0;
    std::size_t piece_size = usual_block_size;
    bool keeps_size = true;  ///< If encoding does, a piece's place is known without waiting for the earlier ones.
  };

  explicit output_format(layout shape) : shape_(shape) {}
  output_format(const output_format&) = delete;
  output_format& operator=(const output_format&) = delete;
  virtual ~output_format() = default;

  [[nodiscard]] const layout& shape() const noexcept { return shape_; }

  /// Throws if the format cannot be written to this file.
  virtual void begin(const output_file& /*output*/) {}
  virtual void encode(output_piece& /*piece*/) const {}
  virtual void written(const written_piece& /*piece*/) const {}
  /// Adds what surrounds the data, which came from `input_size` bytes and ends at `data_end`.
  virtual void finish(std::uint64_t /*input_size*/, std::uint64_t /*data_end*/) const {}

 private:
  layout shape_;
};

/// Makes the format for a file of this name.
using format_maker = function_ref<std::unique_ptr<output_format>(const std::string& name)>;

std::unique_ptr<output_format> stored_output(element_type type, std::string_view description, bool compress);
std::unique_ptr<output_format> npy_output(const std::string& name, element_type type);
std::unique_ptr<output_format> raw_output(const std::string& name, element_type type, std::endian order);

/// Compressed if the name ends in `.gz` or `.zst`.
std::unique_ptr<output_format> text_output(const std::string& name);

}  // namespace numastream::detail
