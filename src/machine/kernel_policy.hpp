#pragma once

// Memory policies in the kernel's own terms: get_mempolicy, set_mempolicy and mbind.

#include <bitset>
#include <cstddef>
#include <span>

#include "numastream/memory_policy.hpp"

namespace numastream::detail {

/// Laid out as the kernel's node mask, and as wide as the widest that Linux can be built with.
using node_mask = std::bitset<1024>;

/// Gives pages that are not yet written a policy of their own, which overrides any thread's. False if that is refused.
bool set_range_policy(std::span<std::byte> pages, const memory_policy& policy) noexcept;

/// Makes `node` the first choice of a range that is bound to several. False before Linux 5.17.
bool set_home_node(std::span<std::byte> pages, int node) noexcept;

/// Sets the calling thread's policy for good, so use it only on a thread that the library has started.
void set_thread_policy(const memory_policy& policy) noexcept;

/// Automatic NUMA balancing moves a page to the node of a thread that reads it, unless that thread has a memory policy.
/// This gives the calling thread one that places new pages just as before, and takes it away at the end.
class migration_block {
 public:
  migration_block() noexcept = default;
  migration_block(const migration_block&) = delete;
  migration_block& operator=(const migration_block&) = delete;
  ~migration_block() {
    if (changed_) restore();
  }

  /// False if the kernel refuses. Only the first call asks it.
  bool begin() noexcept;

 private:
  void restore() const noexcept;

  int original_mode_ = 0;
  bool begun_ = false;
  bool in_effect_ = false;
  bool changed_ = false;
};

/// True if the range around `address` has asked for balancing itself, which no `migration_block` can override.
bool range_wants_balancing(const void* address) noexcept;

/// True while the sysctl `kernel.numa_balancing` is on.
bool automatic_balancing_is_on();

}  // namespace numastream::detail
