#pragma once

// The fixed parts of a stored file, as docs/file-format.md specifies them.

#include <array>
#include <bit>
#include <cstdint>

#include "memory/file.hpp"
#include "numastream/detail/files/element_type.hpp"

namespace numastream::detail {

static_assert(std::endian::native == std::endian::little, "the file formats are read and written in place");

inline constexpr std::array<char, 8> stored_magic{'\x89', 'N', 'S', 'C', '\r', '\n', '\x1a', '\n'};
inline constexpr std::uint32_t stored_version = 2;

// These bound what a header can make a reader allocate.
inline constexpr std::size_t max_block_size = std::size_t{16} << 20;
inline constexpr std::size_t max_description_size = std::size_t{16} << 20;

/// What is read or written at a time: large enough to hide a system call, small enough to stay in the L2 cache.
inline constexpr std::size_t usual_block_size = std::size_t{256} << 10;

/// Whether a file may declare this type.
bool is_valid(element_type type);

/// Elements in a block of about the usual size: a power of two.
std::uint32_t usual_block_length(element_type type);

std::uint64_t checksum(byte_span bytes, std::uint64_t seed = 0);

template <class Plain>
byte_span bytes_of(const Plain& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class Plain>
std::span<std::byte> writable_bytes_of(Plain& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

struct stored_header {
  std::array<char, 8> magic = stored_magic;
  std::uint32_t version = stored_version;
  element_type type;
  std::uint64_t count = 0;
  std::uint64_t index_offset = 0;
  std::uint32_t block_length = 0;
  std::uint32_t description_size = 0;  ///< These two are zero in version 1.
  std::uint64_t description_checksum = 0;
  std::uint64_t own_checksum = 0;

  [[nodiscard]] std::uint64_t expected_checksum() const;
  [[nodiscard]] std::uint64_t blocks() const { return count / block_length + (count % block_length == 0 ? 0 : 1); }
};

enum class block_encoding : std::uint32_t { plain, packed, zstd };

struct index_entry {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  block_encoding encoding = block_encoding::plain;
  std::uint64_t block_checksum = 0;
  std::uint64_t own_checksum = 0;

  [[nodiscard]] std::uint64_t expected_checksum(std::uint64_t block) const;
};

static_assert(sizeof(stored_header) == 64 && std::has_unique_object_representations_v<stored_header>);
static_assert(sizeof(index_entry) == 32 && std::has_unique_object_representations_v<index_entry>);

/// Reads the header, and checks it against itself and the file's size.
stored_header read_stored_header(const file& input);

/// Reads and checks the text that follows the index. It is empty unless the file knows a record's fields.
std::string read_record_description(const file& input, const stored_header& header);

}  // namespace numastream::detail
