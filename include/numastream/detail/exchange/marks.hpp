#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "numastream/detail/exchange/exchange.hpp"
#include "numastream/detail/exchange/record_scatter.hpp"

namespace numastream::detail {

/// Puts answers back in encounter order. Each element of a round has a *place*, which goes through an exchange with
/// its key. Whoever reads the partition may mark the place, and a second exchange turns that into a bit of its block.
class marks {
  struct by_block {
    NUMASTREAM_INLINE std::size_t operator()(std::uint64_t place) const noexcept {
      return static_cast<std::size_t>((place >> element_bits) - 1) >> shift;
    }
    unsigned shift;
  };

 public:
  static constexpr std::size_t most_blocks = std::size_t{1} << 22U;
  using writer = record_scatter<std::uint64_t, by_block>;

  /// For a round of which this rank has `blocks`. They count from 0 here. Collective.
  marks(std::size_t blocks, memory_share& share, const run& owner);

  /// The place of a block's first element. Places are positive, and rise in encounter order over all ranks.
  [[nodiscard]] std::uint64_t first_place_of(std::size_t block) const noexcept {
    return std::uint64_t{first_slot_ + block + 1} << element_bits;
  }
  /// Says how many places a block has used. Different blocks may do so at once.
  void set_size(std::size_t block, std::size_t elements) noexcept { blocks_[block].size = elements; }
  [[nodiscard]] std::size_t size_of(std::size_t block) const noexcept { return blocks_[block].size; }

  void mark(std::span<const std::uint64_t> places, std::size_t seat);
  /// Brings the marks to their blocks. Collective.
  void deliver();

  /// Lists the marked elements of `[lo, hi)` in a block, each less `lo`, and returns how many there are.
  std::size_t list(std::size_t block, std::size_t lo, std::size_t hi, std::uint16_t* out) const noexcept;

 private:
  static constexpr unsigned element_bits = 40;

  struct marked_block {
    std::size_t size = 0;
    std::vector<std::uint64_t> bits;
  };

  std::vector<marked_block> blocks_;
  std::size_t first_slot_ = 0;  // Every rank has the same number of slots for blocks, a power of two.
  unsigned shift_ = 0;          // From a slot to its partition.
  memory_charge charge_;
  std::optional<exchange> places_;
  made_per_seat<writer> writers_;
};

}  // namespace numastream::detail
