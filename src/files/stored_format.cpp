#include "files/stored_format.hpp"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // The same functions, on the widest vectors of this processor.
#endif

#include <algorithm>
#include <cstddef>
#include <string>

namespace numastream::detail {
namespace {

void check_extent(const file& input, const stored_header& header) {
  const std::uint64_t size = input.size();
  if (header.index_offset < sizeof(header)) {
    input.fail(offsetof(stored_header, index_offset), "the index overlaps the header");
  }
  if (header.index_offset > size || header.blocks() > (size - header.index_offset) / sizeof(index_entry)) {
    input.fail(size, "truncated: the header claims " + std::to_string(header.count) +
                         " elements and an index at byte " + std::to_string(header.index_offset) +
                         ", which is more than the file holds");
  }
  const std::uint64_t end = header.index_offset + header.blocks() * sizeof(index_entry) + header.description_size;
  if (end > size) input.fail(size, "truncated: the file ends inside the description of its records");
  if (end < size) input.fail(end, std::to_string(size - end) + " stray bytes follow the collection");
}

}  // namespace

bool is_valid(element_type type) {
  if (type.size() == 0 || type.kind > element_kind::complex) return false;
  if (type.kind == element_kind::boolean) return type.scalar_size == 1;
  const std::uint32_t largest = type.kind == element_kind::complex ? 32 : 16;
  return type.kind == element_kind::record || (std::has_single_bit(type.scalar_size) && type.scalar_size <= largest);
}

std::uint32_t usual_block_length(element_type type) {
  return static_cast<std::uint32_t>(std::bit_floor(std::max<std::size_t>(1, usual_block_size / type.size())));
}

std::uint64_t checksum(byte_span bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t stored_header::expected_checksum() const {
  return checksum(bytes_of(*this).first(offsetof(stored_header, own_checksum)));
}

std::uint64_t index_entry::expected_checksum(std::uint64_t block) const {
  return checksum(bytes_of(*this).first(offsetof(index_entry, own_checksum)), block);
}

stored_header read_stored_header(const file& input) {
  stored_header header;
  const std::size_t got = input.read_up_to(0, writable_bytes_of(header), sizeof(header));
  if (header.magic != stored_magic) {
    input.fail(0, "not a stored collection (wrong magic number); open_raw and open_npy read other binary files");
  }
  if (got < sizeof(header)) input.fail(got, "truncated: the file ends inside its header");
  if (header.version == 0 || header.version > stored_version) {
    input.fail(offsetof(stored_header, version), "format version " + std::to_string(header.version) +
                                                     (header.version > 0 ? " is newer than" : " is not among") +
                                                     " versions 1 to " + std::to_string(stored_version) +
                                                     ", which this library reads");
  }
  if (header.own_checksum != header.expected_checksum()) input.fail(0, "the header is corrupt (checksum mismatch)");
  if (!is_valid(header.type)) input.fail(offsetof(stored_header, type), "the element type is not valid");
  if (header.block_length == 0 || header.block_length > max_block_size / header.type.size()) {
    input.fail(offsetof(stored_header, block_length), "blocks must hold between one element and 16 MiB");
  }
  if (header.description_size > max_description_size) {
    input.fail(offsetof(stored_header, description_size), "the description of the records is longer than 16 MiB");
  }
  check_extent(input, header);
  return header;
}

std::string read_record_description(const file& input, const stored_header& header) {
  std::string text(header.description_size, '\0');
  if (text.empty()) return text;
  const std::uint64_t offset = header.index_offset + header.blocks() * sizeof(index_entry);
  input.read_at(offset, std::as_writable_bytes(std::span(text)));
  if (checksum(std::as_bytes(std::span(text))) != header.description_checksum) {
    input.fail(offset, "the description of the records is corrupt (checksum mismatch)");
  }
  // It goes into messages, where such a character could drive the terminal.
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    input.fail(offset, "the description of the records holds a control character");
  }
  return text;
}

}  // namespace numastream::detail
