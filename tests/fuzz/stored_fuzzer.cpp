// Any bytes are either a stored collection or a file_error, and any numbers survive packing.

#include <algorithm>
#include <cstring>
#include <vector>

#include "files/malformed.hpp"
#include "fuzz_input.hpp"

namespace numastream::detail {
namespace {

/// Repairs the fields that a mutation nearly always breaks, so that it reaches the code behind their checks.
void reseal(std::vector<std::byte>& bytes) {
  stored_header header;
  if (bytes.size() < sizeof(header)) return;
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.description_size != 0) return;
  const std::uint64_t room = (bytes.size() - sizeof(header)) / sizeof(index_entry);
  if (header.block_length > 0 && header.blocks() <= room) {
    header.index_offset = bytes.size() - header.blocks() * sizeof(index_entry);
    for (std::uint64_t block = 0; block < header.blocks(); ++block) {
      index_entry entry;
      std::byte* const place = &bytes[header.index_offset + block * sizeof(entry)];
      std::memcpy(&entry, place, sizeof(entry));
      entry.own_checksum = entry.expected_checksum(block);
      std::memcpy(place, &entry, sizeof(entry));
    }
  }
  header.own_checksum = header.expected_checksum();
  std::memcpy(bytes.data(), &header, sizeof(header));
}

void check_packing(element_type type, byte_span bytes) {
  const std::size_t count = std::min(bytes.size() / type.size(), segment_length);
  if (count == 0 || !is_packable(type)) return;
  segment_words words;
  try {
    unpack_segment(type, bytes, bytes.size() % segment_length + 1, 0, words);
  } catch (const malformed&) {  // NOLINT(bugprone-empty-catch): refusing is a right answer.
  }
  const byte_span elements = bytes.first(count * type.size());
  std::vector<std::byte> packed;
  pack_block(type, elements, packed);
  unpack_segment(type, packed, count, 0, words);
  if (std::memcmp(words.data(), elements.data(), elements.size()) != 0) std::abort();
}

}  // namespace
}  // namespace numastream::detail

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  using namespace numastream::detail;
  std::vector<std::byte> bytes(data, data + size);
  if (size > 0 && bytes[0] < std::byte{12}) {
    const auto choice = static_cast<std::uint32_t>(bytes[0]);
    check_packing({static_cast<element_kind>(1 + choice / 4), 1U << (choice % 4)}, byte_span(bytes).subspan(1));
    return 0;
  }
  reseal(bytes);
  try {
    const file input = file_holding(bytes);
    read_both_ways(open_stored_file(input.descriptor_path(), {}, {.verify = size % 8 == 0}), bytes);
  } catch (const numastream::file_error& refusal) {
    if (!refusal.offset()) std::abort();
  }
  return 0;
}
