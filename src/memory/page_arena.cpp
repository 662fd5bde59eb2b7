#include "numastream/detail/memory/page_arena.hpp"

#include <algorithm>
#include <bit>

#include "machine/cpu_mask.hpp"

namespace numastream::detail {

struct page_arena::charged_slab {
  charged_slab(std::size_t size, const page_store& store)
      : share(store.share()), memory(store.owner().allocate_slab(size)), charge(store.charged_share(), memory.size()) {}
  charged_slab(const charged_slab&) = delete;
  charged_slab& operator=(const charged_slab&) = delete;
  ~charged_slab() {
    charge.set(0);
    memory = slab();
    share.trim_pools();
  }

  const memory_share& share;
  slab memory;
  memory_charge charge;
};

std::span<std::byte> page_arena::room(std::size_t least, std::size_t alignment) {
  // A worker moves to the nodes of an ordered run's first blocks, if locality is enforced.
  if (store_->owner().layout().teams().size() > 1 && node_ != current_node()) {
    node_ = current_node();
    // Small slabs come from the heap, which stays on the node that the worker left.
    allocated_ = slab_ ? slab::smallest_pooled / 2 : 0;
    slab_.reset();
    free_ = {};
  }
  if (slab_.use_count() == 1) free_ = {slab_->memory.data(), slab_->memory.size()};
  void* start = free_.data();
  std::size_t size = free_.size();
  if (std::align(alignment, least, start, size) == nullptr) {
    // Slabs grow with the data, so that small runs are cheap, and their unused ends stay a small part of the budget.
    const std::size_t wanted = std::clamp<std::size_t>(2 * allocated_, 4096, slab::largest_pooled);
    const std::size_t allowed = store_->share().at_most(wanted, 32 * store_->owner().seats());
    size = std::max(std::bit_floor(allowed), least + (alignment > 64 ? alignment : 0));
    require_room(size, "keeping a stream's elements");
    slab_ = std::make_shared<charged_slab>(size, *store_);
    start = slab_->memory.data();
    allocated_ += size = slab_->memory.size();
    std::align(alignment, least, start, size);
  }
  return free_ = {static_cast<std::byte*>(start), size};
}

std::shared_ptr<std::byte> page_arena::take(std::size_t size) noexcept {
  return {slab_, std::exchange(free_, free_.subspan(size)).data()};
}

}  // namespace numastream::detail
