#pragma once

// Lossless packing of numbers, as docs/file-format.md specifies it.

#include <array>
#include <cstdint>
#include <vector>

#include "memory/file.hpp"
#include "numastream/detail/files/element_type.hpp"

namespace numastream::detail {

/// Numbers are packed in segments of this many, so that one unpacks into the L1 cache.
inline constexpr std::size_t segment_length = 2048;

/// A packed block ends in this many zeros, so that vector loads may run past its last number.
inline constexpr std::size_t packed_padding = 16;

/// The first byte of a packed sequence says how it is encoded. A value up to 64 is the width of bit-packed numbers.
enum class scheme : std::uint8_t { widest = 64, scaled, deltas, runs, patched };
inline constexpr int max_scheme_depth = 4;

/// The first byte of a floating-point segment is an index into this table, or `not_decimal`.
inline constexpr std::array<double, 16> powers_of_ten{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
inline constexpr std::uint8_t not_decimal = 255;

using segment_words = std::array<std::uint64_t, segment_length>;

constexpr bool is_packable(element_type type) {
  if (type.components != 1 || type.kind == element_kind::record || type.kind == element_kind::complex) return false;
  return type.scalar_size <= 8 && (type.kind != element_kind::floating_point || type.scalar_size >= 4);
}

/// Replaces `packed` with the packed form of `elements`.
void pack_block(element_type type, byte_span elements, std::vector<std::byte>& packed);

/// Unpacks one segment of a block of `block_length` elements to the front of `out`, and returns its length.
/// Throws `malformed`.
std::size_t unpack_segment(element_type type, byte_span packed, std::size_t block_length, std::size_t segment,
                           segment_words& out);

/// Sets `out[i]` to `base` plus the i-th field of `width` bits. May read `packed_padding` bytes past the last field.
void unpack_bits(const std::byte* fields, unsigned width, std::uint64_t base, std::span<std::uint64_t> out);

/// Replaces each signed integer with the bits of its quotient by `divisor`, as a float or double of `size` bytes.
void divide_to_floating(std::span<std::uint64_t> words, double divisor, std::size_t size);

/// Moves the low `size` bytes of each word to the front, side by side.
void narrow_words(std::span<std::uint64_t> words, std::size_t size);

}  // namespace numastream::detail
