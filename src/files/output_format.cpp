#include "files/output_format.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>

#include "files/byte_order.hpp"
#include "files/npy_format.hpp"
#include "files/packing.hpp"

namespace numastream::detail {
namespace {

using byte_vector = std::vector<std::byte>;

/// Makes one zstd frame. With enough room, only a lack of memory can fail it.
void compress_zstd(output_piece& piece, bool with_checksum) {
  if (!piece.zstd) piece.zstd.reset(ZSTD_createCCtx());
  if (!piece.zstd) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(piece.zstd.get(), ZSTD_c_checksumFlag, with_checksum ? 1 : 0);
  byte_vector& out = piece.compressed;
  out.resize(ZSTD_compressBound(piece.bytes.size()));
  const std::size_t size =
      ZSTD_compress2(piece.zstd.get(), out.data(), out.size(), piece.bytes.data(), piece.bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  out.resize(size);
}

/// Makes one gzip member.
void compress_gzip(byte_span input, byte_vector& out) {
  out.resize(compressBound(input.size()) + 32);
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  const int result = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw std::bad_alloc();
  out.resize(stream.total_out);
}

std::size_t piece_size_for(element_type type) { return usual_block_length(type) * type.size(); }

void require_regular(const output_file& output) {
  if (output.is_stream()) {
    output.contents().fail({},
                           "is a pipe or a device, but this format needs a regular file; raw and text output do not");
  }
}

class stored_writer final : public output_format {
 public:
  stored_writer(element_type type, std::string_view description, bool compress)
      : output_format(
            {.data_offset = sizeof(stored_header), .piece_size = piece_size_for(type), .keeps_size = !compress}),
        type_(type),
        description_(description) {}

  void begin(const output_file& output) override {
    require_regular(output);
    contents_ = &output.contents();
    index_ = output.scratch();
  }

  void encode(output_piece& piece) const override {
    piece.encoding = block_encoding::plain;
    if (!shape().keeps_size) compress(piece);
    piece.checksum = checksum(piece.bytes);
  }

  void written(const written_piece& piece) const override {
    index_entry entry{
        .offset = piece.offset, .size = piece.size, .encoding = piece.encoding, .block_checksum = piece.checksum};
    entry.own_checksum = entry.expected_checksum(piece.number);
    index_->write_at(piece.number * sizeof(entry), bytes_of(entry));
  }

  void finish(std::uint64_t input_size, std::uint64_t data_end) const override {
    const byte_span description = std::as_bytes(std::span(description_));
    stored_header header{.type = type_,
                         .count = input_size / type_.size(),
                         .index_offset = data_end,
                         .block_length = usual_block_length(type_),
                         .description_size = static_cast<std::uint32_t>(description.size()),
                         .description_checksum = checksum(description)};
    header.own_checksum = header.expected_checksum();
    const std::uint64_t index_size = header.blocks() * sizeof(index_entry);
    std::array<std::byte, 16384> buffer{};
    for (std::uint64_t done = 0; done < index_size; done += buffer.size()) {
      const auto part = std::span(buffer).first(std::min(buffer.size(), index_size - done));
      index_->read_at(done, part);
      contents_->write_at(data_end + done, part);
    }
    contents_->write_at(data_end + index_size, description);
    contents_->write_at(0, bytes_of(header));
  }

 private:
  void compress(output_piece& piece) const {
    std::size_t best_size = piece.bytes.size();
    if (is_packable(type_)) {
      pack_block(type_, piece.bytes, piece.packed);
      if (piece.packed.size() < best_size) piece.encoding = block_encoding::packed;
      best_size = std::min(best_size, piece.packed.size());
    }
    // Packed numbers are read several times faster, so zstd gets its chance only where they did poorly.
    if (best_size > piece.bytes.size() / 2) {
      compress_zstd(piece, false);
      const std::size_t to_beat = piece.encoding == block_encoding::packed ? best_size * 3 / 4 : best_size;
      if (piece.compressed.size() < to_beat) piece.encoding = block_encoding::zstd;
    }
    if (piece.encoding == block_encoding::packed) piece.bytes = piece.packed;
    if (piece.encoding == block_encoding::zstd) piece.bytes = piece.compressed;
  }

  const file* contents_ = nullptr;
  std::optional<file> index_;  // On disk until the data ends, so that memory does not grow with the file.
  element_type type_;
  std::string description_;
};

class npy_writer final : public output_format {
 public:
  explicit npy_writer(element_type type)
      : output_format({.data_offset = npy_header_bytes(type, 0).size(), .piece_size = piece_size_for(type)}),
        type_(type) {}

  void begin(const output_file& output) override {
    require_regular(output);
    contents_ = &output.contents();
  }

  void finish(std::uint64_t input_size, std::uint64_t /*data_end*/) const override {
    const std::string header = npy_header_bytes(type_, input_size / type_.size());
    contents_->write_at(0, std::as_bytes(std::span(header)));
  }

 private:
  const file* contents_ = nullptr;
  element_type type_;
};

class raw_writer final : public output_format {
 public:
  raw_writer(element_type type, bool reversed)
      : output_format({.piece_size = piece_size_for(type)}), type_(type), reversed_(reversed) {}

  void encode(output_piece& piece) const override {
    if (reversed_) reverse_scalars(type_, piece.bytes, piece.bytes.data());
  }

 private:
  element_type type_;
  bool reversed_;
};

/// Each piece becomes a member or frame of its own, which lets workers compress side by side.
class compressed_text_writer final : public output_format {
 public:
  explicit compressed_text_writer(bool gzip) : output_format({.keeps_size = false}), gzip_(gzip) {}

  void begin(const output_file& output) override { contents_ = &output.contents(); }

  void encode(output_piece& piece) const override {
    gzip_ ? compress_gzip(piece.bytes, piece.compressed) : compress_zstd(piece, true);
    piece.bytes = piece.compressed;
  }

  void finish(std::uint64_t input_size, std::uint64_t /*data_end*/) const override {
    if (input_size > 0) return;
    output_piece empty;
    encode(empty);
    contents_->write_next(0, empty.bytes);
  }

 private:
  const file* contents_ = nullptr;
  bool gzip_;
};

}  // namespace

std::unique_ptr<output_format> stored_output(element_type type, std::string_view description, bool compress) {
  return std::make_unique<stored_writer>(type, description, compress);
}

std::unique_ptr<output_format> npy_output(const std::string& name, element_type type) {
  if (type.kind == element_kind::record) throw file_error(name, {}, ".npy holds numbers, not a " + type.name());
  return std::make_unique<npy_writer>(type);
}

std::unique_ptr<output_format> raw_output(const std::string& name, element_type type, std::endian order) {
  return std::make_unique<raw_writer>(type, needs_reversal(name, type, order));
}

std::unique_ptr<output_format> text_output(const std::string& name) {
  if (name.ends_with(".gz") || name.ends_with(".zst"))
    return std::make_unique<compressed_text_writer>(name.ends_with(".gz"));
  return std::make_unique<output_format>(output_format::layout{});
}

}  // namespace numastream::detail
