#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

#include "numastream/detail/base/prefetch.hpp"
#include "numastream/detail/memory/page_writer.hpp"

namespace numastream::detail {

/// The half of a `record_scatter` that is compiled once.
class scatter_cells : public ordered_writer {
 public:
  void close() override;

 protected:
  struct cursor {
    std::byte* next = nullptr;
    std::byte* end = nullptr;
  };

  scatter_cells(page_store& store, std::size_t seat, std::size_t kind);
  ~scatter_cells() = default;

  /// Starts a page, since a cell is full or there is none.
  void make_room();

  std::vector<cursor> cursors_;  // One for each partition.

 private:
  void build_page();
  void end_page();

  page_store& store_;
  std::size_t seat_;
  std::size_t kind_;
  const codec& type_;
  std::size_t most_capacity_;        // Of a page, in records.
  std::size_t capacity_ = 0;         // Of the open page.
  std::size_t expected_;             // How many records it was made for.
  std::size_t since_close_ = 0;      // In the pages before it.
  std::vector<std::size_t> starts_;  // Of each cell, and then the end.
  std::byte* cells_ = nullptr;       // Null while there is no open page.
  page_arena cell_arena_;
  page_arena packed_arena_;
};

/// A `page_writer` for small plain records, which touches each only once. The page is cut into a cell for each
/// partition, sized by how the last page filled, and it ends when any cell is full:
///
///     | a a a a _ | b b b b b | c c c _ _ |
///
/// Pages grow while they fill, and otherwise follow how much came between two calls of `close`. One that is mostly gaps
/// is copied into a smaller one.
template <class T, class PartitionOf>
class record_scatter final : public scatter_cells {
 public:
  /// What a loop needs of it, which can stay in registers. It lasts as long as the writer.
  class handle {
   public:
    explicit handle(record_scatter& writer) noexcept
        : writer_(&writer), cursors_(writer.cursors_.data()), partition_of_(writer.partition_of_) {}

    /// Returns the partition.
    template <std::invocable Make>
    NUMASTREAM_INLINE std::size_t add_made(const Make& make) const {
      const T added = make();
      const std::size_t partition = partition_of_(added);
      cursor& cell = cursors_[partition];
      if (cell.next == cell.end) [[unlikely]]
        writer_->make_room();
      std::byte* const place = cell.next;
      cell.next = place + sizeof(T);
      prefetch_past(place, 128);  // There are too many cells for the processor to follow.
      ::new (static_cast<void*>(place)) T(added);
      return partition;
    }

   private:
    record_scatter* writer_;
    cursor* cursors_;
    PartitionOf partition_of_;
  };

  record_scatter(page_store& store, std::size_t seat, std::size_t kind, PartitionOf partition_of)
      : scatter_cells(store, seat, kind), partition_of_(partition_of) {}

  template <std::invocable Make>
  NUMASTREAM_INLINE void add_made(const Make& make) {
    handle(*this).add_made(make);
  }
  NUMASTREAM_INLINE void add(const T& item) {
    add_made([&]() NUMASTREAM_INLINE { return item; });
  }

 private:
  PartitionOf partition_of_;
};

template <class T>
concept small_record = is_record<T> && std::copy_constructible<T> && !has_page_text<T> && sizeof(T) <= 64;

/// The fastest writer that scatters `T`s.
template <class T, class PartitionOf>
using scatter_writer = std::conditional_t<small_record<T>, record_scatter<T, PartitionOf>, page_writer<T, PartitionOf>>;

}  // namespace numastream::detail
