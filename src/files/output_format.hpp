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

/// A stretch of a writer's input, on its way to the file. Every piece but the last is `piece_size` long.
struct output_piece {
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

  virtual void encode(output_piece& /*piece*/) const {}
  virtual void written(const output_piece& /*piece*/, std::uint64_t /*offset*/) const {}
  /// Adds what surrounds the data, which came from `input_size` bytes and ends at `data_end`.
  virtual void finish(std::uint64_t /*input_size*/, std::uint64_t /*data_end*/) const {}

 private:
  layout shape_;
};

std::unique_ptr<output_format> stored_output(const output_file& output, element_type type, std::string_view description,
                                             bool compress);
std::unique_ptr<output_format> npy_output(const output_file& output, element_type type);
std::unique_ptr<output_format> raw_output(const output_file& output, element_type type, std::endian order);

/// Compressed if the file's name ends in `.gz` or `.zst`.
std::unique_ptr<output_format> text_output(const output_file& output);

}  // namespace numastream::detail
