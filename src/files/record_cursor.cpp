#include "files/record_cursor.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "files/byte_order.hpp"
#include "files/malformed.hpp"

namespace numastream::detail {

record_cursor::record_cursor(const record_file& source, const std::byte* image)
    : source_(&source),
      image_(image),
      // A type's alignment divides its size.
      alignment_(std::size_t{1} << std::countr_zero(source.type.size() | io_buffer::alignment)) {}

byte_span record_cursor::read(std::uint64_t position, std::uint64_t end) {
  if (!decoded_.contains(position)) {
    if (!block_.contains(position)) read_block(position / source_->block_length);
    decoded_ = {};
    try {
      decode(position);
    } catch (const malformed& problem) {
      source_->input.fail(entry_.offset, std::string("the block is corrupt: ") + problem.what());
    }
  }
  const std::size_t size = source_->type.size();
  return {elements_ + (position - decoded_.first) * size, (std::min(end, decoded_.end) - position) * size};
}

std::pair<std::uint64_t, std::uint64_t> record_cursor::stored_range(std::uint64_t position, std::uint64_t end) const {
  const auto before = [&](std::uint64_t at) { return (at - block_.first) * entry_.size / (block_.end - block_.first); };
  return {entry_.offset + before(position), before(end) - before(position)};
}

byte_span record_cursor::fetch(std::uint64_t offset, std::size_t size, io_buffer& buffer) const {
  if (image_ != nullptr) return {image_ + (offset - source_->data_offset), size};
  // O_DIRECT needs whole pages. The kernel's copy, too, is fastest between equal offsets within a page.
  const std::size_t lead = source_->direct || offset % alignment_ == 0 ? offset % io_buffer::alignment : 0;
  const std::span pages = buffer.first((lead + size + io_buffer::alignment - 1) & ~(io_buffer::alignment - 1));
  if (source_->direct) {
    source_->input.read_at(offset - lead, pages, lead + size);
  } else {
    source_->input.read_at(offset, pages.subspan(lead, size));
  }
  return pages.subspan(lead, size);
}

index_entry record_cursor::entry_of(std::uint64_t block) {
  index_entry entry;
  const std::uint64_t offset = source_->data_end + block * sizeof(entry);
  std::memcpy(&entry, fetch(offset, sizeof(entry), entry_buffer_).data(), sizeof(entry));
  const auto fail = [&](const char* cause) {
    source_->input.fail(offset, "the index entry of block " + std::to_string(block) + cause);
  };
  if (entry.own_checksum != entry.expected_checksum(block)) fail(" is corrupt (checksum mismatch)");
  if (entry.offset < source_->data_offset || entry.offset > source_->data_end ||
      entry.size > source_->data_end - entry.offset) {
    fail(" points outside the file's data");
  }
  const std::uint64_t length =
      std::min<std::uint64_t>(source_->block_length, source_->count - block * source_->block_length);
  const std::uint64_t plain_size = length * source_->type.size();
  if (entry.size == 0 || entry.size > plain_size ||
      (entry.encoding == block_encoding::plain) != (entry.size == plain_size)) {
    fail(" has the wrong size");
  }
  if (entry.encoding > block_encoding::zstd ||
      (entry.encoding == block_encoding::packed && !is_packable(source_->type))) {
    fail(" has an unknown encoding");
  }
  return entry;
}

byte_span record_cursor::read_block(std::uint64_t block) {
  block_ = decoded_ = {};
  const extent wanted{.first = block * source_->block_length,
                      .end = std::min((block + 1) * source_->block_length, source_->count)};
  if (source_->has_index) {
    entry_ = entry_of(block);
  } else {
    entry_.offset = source_->data_offset + wanted.first * source_->type.size();
    entry_.size = static_cast<std::uint32_t>((wanted.end - wanted.first) * source_->type.size());
  }
  stored_ = fetch(entry_.offset, entry_.size, stored_buffer_);
  if (source_->verify && image_ == nullptr && checksum(stored_) != entry_.block_checksum) {
    source_->input.fail(entry_.offset, "block " + std::to_string(block) + ", of " + std::to_string(entry_.size) +
                                           " bytes, is corrupt (checksum mismatch)");
  }
  block_ = wanted;
  return stored_;
}

void record_cursor::decode(std::uint64_t position) {
  const element_type type = source_->type;
  std::uint64_t first = block_.first;
  byte_span elements = stored_;
  if (entry_.encoding == block_encoding::packed) {
    auto& words = *new (decoded_buffer_.first(sizeof(segment_words)).data()) segment_words;
    const std::size_t segment = (position - first) / segment_length;
    const std::size_t length = unpack_segment(type, stored_, block_.end - first, segment, words);
    elements = bytes_of(words).first(length * type.size());
    first += segment * segment_length;
  } else if (entry_.encoding == block_encoding::zstd) {
    elements = decompress((block_.end - first) * type.size());
  } else {
    elements = in_native_form(stored_);
  }
  if (type.kind == element_kind::boolean && std::ranges::max(elements) > std::byte{1}) {
    throw malformed("it holds a bool that is neither 0 nor 1");
  }
  elements_ = elements.data();
  decoded_ = {.first = first, .end = first + elements.size() / type.size()};
}

byte_span record_cursor::decompress(std::size_t size) {
  if (!zstd_) zstd_.reset(ZSTD_createDCtx());
  if (!zstd_) throw std::bad_alloc();
  const std::span out = decoded_buffer_.first(size);
  const std::size_t got = ZSTD_decompressDCtx(zstd_.get(), out.data(), size, stored_.data(), stored_.size());
  if (ZSTD_isError(got) != 0) throw malformed(ZSTD_getErrorName(got));
  if (got != size) throw malformed("it decompresses to too few bytes");
  return out;
}

byte_span record_cursor::in_native_form(byte_span elements) {
  if (!source_->swap_bytes && reinterpret_cast<std::uintptr_t>(elements.data()) % alignment_ == 0) return elements;
  const std::span copy = decoded_buffer_.first(elements.size());
  if (source_->swap_bytes) {
    reverse_scalars(source_->type, elements, copy.data());
  } else {
    std::copy_n(elements.data(), elements.size(), copy.data());
  }
  return copy;
}

}  // namespace numastream::detail
