#include "numastream/detail/machine/slab.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "machine/cpu_mask.hpp"
#include "machine/fork_guard.hpp"
#include "machine/pages.hpp"

namespace numastream::detail {
namespace {

struct idle_slab {
  placed_memory memory;
  std::size_t size;
  int node;
  bool is_offered = false;
};

struct alignas(64) pool {
  std::mutex mutex;
  std::vector<idle_slab> slabs;
};

// Nodes beyond these share a pool, whose slabs know their node.
using pools = std::array<pool, 32>;

std::atomic<pools*> the_pools = nullptr;
std::atomic<std::size_t> idle_bytes = 0;
std::atomic<bool> has_more_to_offer = false;

template <class Action>
void with_pool(std::size_t index, const Action& action) {
  pools& all = made_once(the_pools);
  const fork_guard no_fork;
  const std::scoped_lock lock(all[index % all.size()].mutex);
  action(all[index % all.size()].slabs);
}

}  // namespace

slab::slab(std::size_t bytes, placement where, const worker_layout& layout) : size_(bytes) {
  if (bytes >= smallest_pooled && bytes <= largest_pooled && where == placement::caller) {
    size_ = std::bit_ceil(bytes);
    pool_ = std::max(current_node(), 0);
    with_pool(static_cast<std::size_t>(pool_), [&](std::vector<idle_slab>& idle) {
      // The latest is the likeliest to be in a cache.
      const auto found = std::find_if(idle.rbegin(), idle.rend(),
                                      [&](const idle_slab& each) { return each.size == size_ && each.node == pool_; });
      if (found == idle.rend()) return;
      memory_ = std::move(found->memory);
      idle.erase(std::next(found).base());
      idle_bytes -= size_;
    });
  }
  if (data() != nullptr) return;
  if (!layout.machine().simulated()) {
    memory_ = placed_memory(size_, 1, 64, where, layout, size_ >= smallest_pooled);
  } else {  // It counts as on its worker's node, which needs no plan.
    memory_ = size_ >= smallest_pooled ? placed_memory::by_first_touch(size_, 64, true, layout.machine())
                                       : placed_memory(size_, 1, 64);
  }
}

slab& slab::operator=(slab&& other) noexcept {
  const slab old(std::move(*this));
  memory_ = std::move(other.memory_);
  size_ = other.size_;
  pool_ = other.pool_;
  return *this;
}

slab::~slab() {
  if (data() == nullptr || pool_ == no_node) return;
  try {
    with_pool(static_cast<std::size_t>(pool_), [&](std::vector<idle_slab>& idle) {
      idle.push_back({std::move(memory_), size_, pool_});
      idle_bytes += size_;
      if (size_ >= huge_page_bytes) has_more_to_offer = true;
    });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is freed instead.
  }
}

std::size_t idle_slab_bytes() noexcept { return idle_bytes.load(std::memory_order_relaxed); }

void trim_idle_slabs(std::size_t bytes) noexcept {
  for (std::size_t index = 0; index < std::tuple_size_v<pools> && idle_slab_bytes() > bytes;) {
    placed_memory oldest;  // It is unmapped outside the lock.
    with_pool(index, [&](std::vector<idle_slab>& idle) {
      if (idle.empty()) return;
      oldest = std::move(idle.front().memory);
      idle_bytes -= idle.front().size;
      idle.erase(idle.begin());
      if (idle.empty()) idle.shrink_to_fit();
    });
    if (oldest.data() == nullptr) ++index;
  }
}

void offer_idle_slabs_to_kernel() noexcept {
  // Small slabs add up to little, and a short run should not pay for system calls.
  if (idle_slab_bytes() < 4 * huge_page_bytes || !has_more_to_offer || !has_more_to_offer.exchange(false)) return;
  for (std::size_t index = 0; index < std::tuple_size_v<pools>; ++index) {
    with_pool(index, [](std::vector<idle_slab>& idle) {
      for (idle_slab& each : idle) {
        if (each.size >= huge_page_bytes && !std::exchange(each.is_offered, true)) {
          ::madvise(each.memory.data(), each.size, MADV_FREE);
        }
      }
    });
  }
}

}  // namespace numastream::detail
