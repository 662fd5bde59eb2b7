#pragma once

#include <cstddef>
#include <span>

#include "numastream/detail/memory/page_list.hpp"
#include "numastream/detail/memory/page_writer.hpp"

namespace numastream::detail {

/// Bytes that workers write in numbered parts, and that are then read from any offset. They lie in pages, so they
/// spill.
class byte_pages {
 public:
  byte_pages(memory_share& share, const run& owner);

  /// Extends a part. Each part is written by one seat.
  void append(std::size_t part, std::span<const std::byte> added, std::size_t seat);
  /// Ends the writing, and lays the parts end to end, in order of their numbers.
  void seal();

  /// Where a part begins, or would.
  [[nodiscard]] std::size_t start_of(std::size_t part) const noexcept {
    return pages_.start_of(pages_.first_page_from(part));
  }
  void copy(std::size_t offset, std::span<std::byte> to, std::size_t seat);

 private:
  page_list pages_;
  made_per_seat<page_writer<std::byte>> writers_;
  per_seat<page_reader> readers_;
};

}  // namespace numastream::detail
