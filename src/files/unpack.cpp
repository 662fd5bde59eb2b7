#include <algorithm>
#include <cstring>
#include <numeric>

#include "files/malformed.hpp"
#include "files/packing.hpp"

namespace numastream::detail {
namespace {

using words = std::span<std::uint64_t>;

/// Reads sequences from untrusted bytes, checking every length.
class sequence_reader {
 public:
  explicit sequence_reader(byte_span input) : input_(input) {}

  std::uint8_t byte() { return static_cast<std::uint8_t>(*take(1)); }

  /// Skips the next sequence if it is all zeros.
  bool skip_zeros() {
    if (input_.size() < 2 || input_[0] != std::byte{0} || input_[1] != std::byte{0}) return false;
    take(2);
    return true;
  }

  void sequence(words out, int depth = 0) {
    if (depth > max_scheme_depth) throw malformed("packing schemes are nested too deeply");
    const auto tag = static_cast<scheme>(byte());
    if (tag <= scheme::widest) {
      fields(static_cast<unsigned>(tag), out);
    } else if (tag == scheme::scaled) {
      const std::uint64_t base = signed_varint();
      const std::uint64_t factor = varint();
      sequence(out, depth + 1);
      for (std::uint64_t& value : out) value = base + value * factor;
    } else if (tag == scheme::deltas && !out.empty()) {
      out[0] = signed_varint();
      sequence(out.subspan(1), depth + 1);
      std::partial_sum(out.begin(), out.end(), out.begin());
    } else if (tag == scheme::runs) {
      runs(out, depth + 1);
    } else if (tag == scheme::patched) {
      patched(out, depth + 1);
    } else {
      throw malformed("unknown packing scheme");
    }
  }

 private:
  const std::byte* take(std::size_t size) {
    if (size > input_.size()) throw malformed("packed numbers run past the end of their block");
    const std::byte* const taken = input_.data();
    input_ = input_.subspan(size);
    return taken;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t next = byte();
      value |= (next & 0x7f) << shift;
      if (next < 0x80) return value;
    }
    throw malformed("a packed number is longer than 64 bits");
  }

  std::uint64_t signed_varint() {
    const std::uint64_t zigzag = varint();
    return (zigzag >> 1) ^ (0 - (zigzag & 1));
  }

  void fields(unsigned width, words out) {
    const std::uint64_t base = signed_varint();
    unpack_bits(take((out.size() * width + 7) / 8), width, base, out);
  }

  /// Calls `action(distance, value)` for each pair of the two lists that come next.
  template <class Action>
  void for_each_spaced(std::size_t most, int depth, Action action) {
    const std::uint64_t count = varint();
    if (count > most) throw malformed("a segment has more entries than elements");
    segment_words distances;
    segment_words values;
    sequence(words(distances).first(count), depth);
    sequence(words(values).first(count), depth);
    for (std::size_t i = 0; i < count; ++i) action(distances[i], values[i]);
  }

  void runs(words out, int depth) {
    for_each_spaced(out.size(), depth, [&](std::uint64_t length, std::uint64_t value) {
      if (length > out.size()) throw malformed("runs are longer than their segment");
      std::ranges::fill(out.first(length), value);
      out = out.subspan(length);
    });
    if (!out.empty()) throw malformed("runs are shorter than their segment");
  }

  void patched(words out, int depth) {
    const unsigned width = byte();
    if (width >= 64) throw malformed("patched fields are too wide");
    fields(width, out);
    for_each_spaced(out.size(), depth, [&](std::uint64_t gap, std::uint64_t high_bits) {
      if (gap >= out.size()) throw malformed("a patch lies outside its segment");
      out[gap] += high_bits << width;
      out = out.subspan(gap + 1);
    });
  }

  byte_span input_;
};

void read_decimal(sequence_reader& reader, std::size_t places, std::size_t size, words out) {
  if (places >= powers_of_ten.size()) throw malformed("a segment has too many decimal places");
  reader.sequence(out);
  divide_to_floating(out, powers_of_ten[places], size);
  if (reader.skip_zeros()) return;
  segment_words corrections;
  reader.sequence(words(corrections).first(out.size()));
  for (std::size_t i = 0; i < out.size(); ++i) out[i] += corrections[i];
}

}  // namespace

std::size_t unpack_segment(element_type type, byte_span packed, std::size_t block_length, std::size_t segment,
                           segment_words& out) {
  std::uint32_t start = 0;
  if (packed.size() < (segment + 1) * sizeof(start) + packed_padding) throw malformed("the segment table is cut short");
  packed = packed.first(packed.size() - packed_padding);
  std::memcpy(&start, &packed[segment * sizeof(start)], sizeof(start));
  if (start > packed.size()) throw malformed("a segment starts outside its block");

  sequence_reader reader(packed.subspan(start));
  const words values = words(out).first(std::min(segment_length, block_length - segment * segment_length));
  const std::uint8_t places = type.kind == element_kind::floating_point ? reader.byte() : not_decimal;
  if (places == not_decimal) {
    reader.sequence(values);
  } else {
    read_decimal(reader, places, type.size(), values);
  }
  narrow_words(values, type.size());
  return values.size();
}

}  // namespace numastream::detail
