#include "storage/io_buffer.hpp"

#include <sys/mman.h>

#include <bit>
#include <new>

namespace numastream::detail {

io_buffer::~io_buffer() {
  if (data_ != nullptr) ::munmap(data_, capacity_);
}

void io_buffer::grow(std::size_t size) {
  // Pages that are never touched cost nothing.
  const std::size_t capacity = std::bit_ceil(size | alignment);
  void* const grown = data_ == nullptr
                          ? ::mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                          : ::mremap(data_, capacity_, capacity, MREMAP_MAYMOVE);
  if (grown == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(grown);
  capacity_ = capacity;
}

}  // namespace numastream::detail
