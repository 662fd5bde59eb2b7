#pragma once

#include <sys/mman.h>

#include <cstdlib>

#include "files/record_cursor.hpp"

namespace numastream::detail {

/// The fuzzer's bytes, as a file in memory.
inline file file_holding(byte_span bytes) {
  file made(::memfd_create("input", MFD_CLOEXEC), "input");
  made.write_at(0, bytes);
  return made;
}

/// Reads a file that opened. A few bytes can stand for gigabytes, so it stops after the first elements.
inline void read_elements(const record_file& opened, const std::byte* image) {
  record_cursor cursor(opened, image);
  const std::uint64_t end = std::min<std::uint64_t>(opened.count, (std::size_t{1} << 18) / opened.type.size() + 1);
  for (std::uint64_t position = 0; position < end;) {
    const byte_span elements = cursor.read(position, end);
    if (elements.empty() || elements.size() % opened.type.size() != 0) std::abort();
    position += elements.size() / opened.type.size();
  }
}

/// Reads from the file, and then from memory of the exact size, where AddressSanitizer sees a stray byte.
inline void read_both_ways(const record_file& opened, byte_span bytes) {
  read_elements(opened, nullptr);
  read_elements(opened, bytes.subspan(opened.data_offset).data());
}

}  // namespace numastream::detail
