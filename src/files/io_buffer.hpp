#pragma once

#include <cstddef>
#include <span>

#include "memory/file.hpp"

namespace numastream::detail {

/// A page-aligned buffer. A large one is mapped straight from the kernel, and so lands on the node of the worker that
/// first fills it.
class io_buffer {
 public:
  static constexpr std::size_t alignment = file::direct_alignment;

  io_buffer() = default;
  io_buffer(const io_buffer&) = delete;
  io_buffer& operator=(const io_buffer&) = delete;
  ~io_buffer();

  /// The first `size` bytes. Growing keeps the contents but may move them.
  std::span<std::byte> first(std::size_t size) {
    if (size > capacity_) grow(size);
    return {data_, size};
  }

 private:
  void grow(std::size_t size);

  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace numastream::detail
