#pragma once

#include <cstddef>

#include "numastream/detail/machine/placed_memory.hpp"

namespace numastream::detail {

/// Scratch memory on the calling thread's node. A large one goes back to that node's pool, so that the next run, or the
/// next round of this one, gets it without a system call or a page fault.
class slab {
 public:
  /// The heap reuses smaller blocks well enough.
  static constexpr std::size_t smallest_pooled = std::size_t{128} << 10U;
  static constexpr std::size_t largest_pooled = std::size_t{32} << 20U;

  slab() noexcept = default;
  /// At least `bytes`, aligned to a cache line. It is pooled only if `where` is `placement::caller`.
  slab(std::size_t bytes, placement where, const worker_layout& layout);
  slab(slab&& other) noexcept = default;
  slab& operator=(slab&& other) noexcept;
  ~slab();

  [[nodiscard]] std::byte* data() const noexcept { return static_cast<std::byte*>(memory_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return data() == nullptr ? 0 : size_; }

 private:
  placed_memory memory_;
  std::size_t size_ = 0;
  int pool_ = no_node;
};

/// What the pools hold.
std::size_t idle_slab_bytes() noexcept;
/// Unmaps idle slabs until at most `bytes` are left.
void trim_idle_slabs(std::size_t bytes) noexcept;
/// Lets the kernel take the idle slabs' memory whenever it runs short.
void offer_idle_slabs_to_kernel() noexcept;

}  // namespace numastream::detail
