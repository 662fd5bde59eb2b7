#pragma once

#include <cstddef>
#include <span>

namespace numastream::detail {

/// Page-aligned bytes straight from the kernel, so that they land on the node of the worker that first fills them.
class io_buffer {
 public:
  static constexpr std::size_t alignment = 4096;

  io_buffer() = default;
  io_buffer(const io_buffer&) = delete;
  io_buffer& operator=(const io_buffer&) = delete;
  ~io_buffer();

  /// The first `size` bytes. Growing keeps the contents but may move them.
  std::span<std::byte> first(std::size_t size) {
    if (size > capacity_) grow(size);
    return {data_, size};
  }

  [[nodiscard]] std::byte* data() const noexcept { return data_; }

 private:
  void grow(std::size_t size);

  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace numastream::detail
