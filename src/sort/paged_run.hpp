#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "numastream/detail/memory/spill_file.hpp"
#include "numastream/detail/sort/sort_input.hpp"

namespace numastream::detail {

/// Live elements of a type that only their codec knows.
class element_buffer {
 public:
  explicit element_buffer(const element_codec& codec) noexcept : codec_(&codec) {}
  element_buffer(element_buffer&& other) noexcept;
  element_buffer& operator=(element_buffer&&) = delete;
  ~element_buffer() { codec_->destroy(memory_.data(), size_); }

  /// Empties it, and makes room for `capacity` elements.
  void reset(std::size_t capacity, const run& owner);
  void release() noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::byte* at(std::size_t index) const noexcept {
    return static_cast<std::byte*>(memory_.data()) + (index * codec_->size);
  }

 private:
  friend class paged_run;

  const element_codec* codec_;
  placed_memory memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::vector<bytes> borrowed_;  // The pages that the elements point into, if they do.
};

/// A sequence of elements on disk, in pages that can be read on their own. The files must outlive it.
class paged_run {
 public:
  struct page {
    const spill_file* file;
    std::uint64_t offset;
    std::size_t bytes;
    std::size_t first_bytes;  ///< Of its first element.
    std::size_t start;        ///< The position of its first element.
    std::size_t cost;         ///< What its elements take while they are being sorted.
  };

  /// Writes the next page of `count` elements, which costs about `page_cost`.
  void write_page(sorted_view elements, std::size_t count, const sort_rules& rules, std::size_t page_cost,
                  spill_file& file, bytes& scratch);
  void append(const paged_run& later);

  /// Adds the elements `[lo, hi)` to `into`, which has room for them.
  void read(std::size_t lo, std::size_t hi, element_buffer& into) const;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const std::vector<page>& pages() const noexcept { return pages_; }
  [[nodiscard]] std::size_t page_at(std::size_t position) const noexcept;
  [[nodiscard]] std::size_t start_of(std::size_t index) const noexcept {
    return index < pages_.size() ? pages_[index].start : size_;
  }

 private:
  std::vector<page> pages_;
  std::size_t size_ = 0;
};

}  // namespace numastream::detail
