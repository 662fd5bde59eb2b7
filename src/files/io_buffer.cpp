#include "files/io_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

namespace numastream::detail {
namespace {

// Mapping and unmapping would double the time of a run over a small file.
constexpr std::size_t largest_on_heap = std::size_t{64} << 10;

std::byte* checked(void* memory) {
  if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

}  // namespace

io_buffer::~io_buffer() {
  if (capacity_ > largest_on_heap) {
    ::munmap(data_, capacity_);
  } else {
    std::free(data_);
  }
}

void io_buffer::grow(std::size_t size) {
  // Pages that are never touched cost nothing.
  const std::size_t capacity = std::bit_ceil(std::max(size, alignment));
  if (capacity_ > largest_on_heap) {
    data_ = checked(::mremap(data_, capacity_, capacity, MREMAP_MAYMOVE));
  } else {
    std::byte* const grown = checked(capacity > largest_on_heap ? ::mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                                                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                                                : std::aligned_alloc(alignment, capacity));
    std::copy_n(data_, capacity_, grown);
    std::free(data_);
    data_ = grown;
  }
  capacity_ = capacity;
}

}  // namespace numastream::detail
