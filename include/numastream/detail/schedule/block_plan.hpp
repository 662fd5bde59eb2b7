#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "numastream/detail/machine/stripes.hpp"
#include "numastream/detail/schedule/block.hpp"
#include "numastream/topology.hpp"

namespace numastream::detail {

/// The size of a source that has no end, or one that it will only find by reading.
inline constexpr std::size_t endless = std::numeric_limits<std::size_t>::max();

/// The blocks or positions `[lo, hi)`.
struct interval {
  std::size_t lo = 0;
  std::size_t hi = 0;

  [[nodiscard]] std::size_t size() const noexcept { return hi - lo; }
  [[nodiscard]] bool empty() const noexcept { return lo == hi; }
  [[nodiscard]] interval within(interval bounds) const noexcept {
    return {std::clamp(lo, bounds.lo, bounds.hi), std::clamp(hi, bounds.lo, bounds.hi)};
  }
};

/// How ranks can get at a source's blocks.
enum class source_access : std::uint8_t {
  direct,
  by_skimming,  ///< Only from the start, as in a compressed file: each rank reads past the others' blocks.
  one_reader,   ///< Only once, as in a pipe: rank 0 takes every block.
};

/// A node's positions, `[0, size)`, and how they like to be cut.
struct extent {
  std::size_t size = 0;
  std::size_t smallest_block = 1;                   ///< A power of two. Ignored when the user sets a grain.
  std::size_t largest_block = usual_ordered_block;  ///< A power of two. It bounds what an ordered run holds back.
  bool may_wait = false;  ///< The source can block on live input, so reading ahead may hold up what has arrived.
  source_access access = source_access::direct;
  /// A power of two by which `largest_block` grows to match the stripes of an array, unless a stage lowers it.
  std::size_t block_growth = 1;
};

/// The positions of an array, or of a source that may become one.
constexpr extent array_extent(std::size_t size) noexcept {
  return {.size = size, .block_growth = size == endless ? 1 : ordered_block_for(size) / usual_ordered_block};
}

/// Where a position's data lies: at an address whose node the kernel knows, on a node, or nowhere in particular.
struct home {
  const void* address = nullptr;
  int node = no_node;
  bool is_in_cold_file = false;  ///< It will be cached on the node that reads it.

  [[nodiscard]] bool is_known() const noexcept { return address != nullptr || node != no_node; }
};

enum class block_order : std::uint8_t {
  any,     ///< Each node's workers start on their own blocks.
  joined,  ///< The same, and adjacent blocks may arrive as one.
  in_order,
};

/// Where an extent is cut into blocks. It depends on the input and the grain alone.
class block_plan {
 public:
  /// A `grain` of 0 chooses one.
  block_plan(const extent& positions, block_order order, std::size_t grain = 0) noexcept;

  /// For a terminal whose result does not depend on the cuts. If the plan is `in_order` and has an end, its small first
  /// blocks may then arrive as one while they are quick, and `block::index` counts what arrives.
  block_plan& hurry() noexcept {
    hurries_ = true;
    return *this;
  }
  /// For an ordered run in which no block waits for an earlier one. An endless plan ignores it.
  block_plan& without_turns() noexcept {
    takes_turns_ = false;
    return *this;
  }
  [[nodiscard]] bool takes_turns() const noexcept { return takes_turns_; }
  /// True after `hurry`.
  [[nodiscard]] bool may_be_recut() const noexcept { return hurries_; }
  /// How many blocks of an ordered run may arrive as one, from number `index` on, in at most `positions`.
  [[nodiscard]] std::size_t joinable_at(std::size_t index, std::size_t positions) const noexcept;

  /// The plan for a pass over some of the blocks, which keep their numbers. Joining would renumber the later blocks of
  /// an ordered plan, so that hurries only if `blocks` are all that it has.
  [[nodiscard]] block_plan only(interval blocks, bool may_join) const noexcept;
  /// The blocks that a pass takes.
  [[nodiscard]] interval chosen() const noexcept { return chosen_; }

  [[nodiscard]] source_access access() const noexcept { return access_; }
  [[nodiscard]] block_order order() const noexcept { return order_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// At least 1, since an empty stream too must learn of its end. At most 262,144 unless `in_order`.
  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t block_size() const noexcept { return block_size_; }
  /// How many of the first blocks are smaller than that.
  [[nodiscard]] std::size_t ramp_blocks() const noexcept { return ramp_blocks_; }
  [[nodiscard]] std::size_t start_of(std::size_t index) const noexcept {
    if (index >= count_) return size_;
    return index >= ramp_blocks_ ? ramp_end_ + ((index - ramp_blocks_) * block_size_) : start_in_ramp(index);
  }

  /// Sets `at` to `blocks` adjacent blocks, starting with number `index`.
  void aim(block& at, std::size_t index, std::size_t blocks = 1) const noexcept {
    at.index = index;
    at.lo = start_of(index);
    at.hi = start_of(index + blocks);
    at.last = index + blocks == count_;
  }

 private:
  [[nodiscard]] std::size_t start_in_ramp(std::size_t index) const noexcept;

  std::size_t size_;
  std::size_t block_size_ = 1;
  std::size_t first_size_ = 1;   // Ordered runs start with small blocks,
  std::size_t ramp_blocks_ = 0;  // and reach block_size_ after this many,
  std::size_t ramp_end_ = 0;     // at this position.
  std::size_t count_ = 1;
  interval chosen_;
  block_order order_;
  source_access access_;
  bool hurries_ = false;
  bool takes_turns_ = true;
};

}  // namespace numastream::detail
