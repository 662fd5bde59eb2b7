#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "numastream/detail/machine/stripes.hpp"
#include "numastream/placement.hpp"
#include "numastream/worker_layout.hpp"

namespace numastream::detail {

/// Uninitialised bytes that are bound to their nodes before the first write, on huge pages when large.
class placed_memory {
 public:
  placed_memory() noexcept = default;
  /// Room for `count` items of `size` bytes. Throws `error` when that overflows or cannot be mapped.
  /// A small block comes from the heap unless it `avoids_heap`, which does not give memory back when it is freed.
  placed_memory(std::size_t count, std::size_t size, std::size_t alignment, placement where,
                const worker_layout& layout, bool avoids_heap = false);
  /// The same in these stripes of items, unless the process has too many already. Then it is `placement::striped`.
  placed_memory(std::size_t count, std::size_t size, std::size_t alignment, std::span<const stripe> stripes,
                const worker_layout& layout);
  /// The same from the heap, wherever that is.
  placed_memory(std::size_t count, std::size_t size, std::size_t alignment);

  /// Memory of which each page lands on the node of the thread that first writes it.
  static placed_memory by_first_touch(std::size_t bytes, std::size_t alignment, bool on_huge_pages,
                                      const topology& machine);
  /// Once that has been written: says where its items of `size` bytes are, for when the kernel cannot.
  void remember_stripes(std::span<const stripe> stripes, std::size_t size, const worker_layout& layout);

  placed_memory(placed_memory&& other) noexcept : held_(std::exchange(other.held_, {})) {}
  placed_memory& operator=(placed_memory&& other) noexcept {
    placed_memory taken(std::move(other));
    std::swap(held_, taken.held_);
    return *this;
  }
  ~placed_memory();

  [[nodiscard]] void* data() const noexcept { return held_.data; }
  /// Gives back the mapped pages beyond the first `bytes`.
  void shrink_to(std::size_t bytes) noexcept;

 private:
  struct allocation {
    void* data = nullptr;
    std::size_t mapped_bytes = 0;  // Zero for memory from the heap.
    std::size_t alignment = 0;
    bool planned = false;
  };

  void map(std::size_t bytes, std::size_t alignment);

  allocation held_;
};

/// The node for which an address of a striped or partitioned array is meant, or `no_node` for any other.
int spread_node_of(const void* address);

/// Asks for huge pages behind memory that came from the heap and has not been written yet.
void advise_huge_pages(void* data, std::size_t bytes) noexcept;

/// Faults pages in without changing them, so that several workers can share that cost.
void populate_pages(void* data, std::size_t bytes) noexcept;

}  // namespace numastream::detail
