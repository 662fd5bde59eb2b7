#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "numastream/detail/memory/page_store.hpp"

namespace numastream::detail {

/// Cuts one worker's pages from slabs on its node. A slab is charged whole, and goes when its last page does.
class page_arena {
 public:
  explicit page_arena(const page_store& store) noexcept : store_(&store) {}

  /// The free end of the slab, which has at least `least` bytes.
  std::span<std::byte> room(std::size_t least, std::size_t alignment);
  /// Makes the front of that room a page's memory.
  std::shared_ptr<std::byte> take(std::size_t size) noexcept;

 private:
  struct charged_slab;

  const page_store* store_;
  std::shared_ptr<charged_slab> slab_;
  std::span<std::byte> free_;
  std::size_t allocated_ = 0;
  int node_ = no_node;  // Where the worker was when it got the slab.
};

}  // namespace numastream::detail
