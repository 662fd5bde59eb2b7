#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "numastream/detail/keys/partitions.hpp"

namespace numastream::detail {

/// The candidates of one lane, in encounter order.
struct key_batch {
  std::span<const std::uint64_t> hashes;
  const std::uint32_t* places;  ///< Where each one's element is in the block.
  std::uint8_t* is_first;       ///< By place. The insertion sets it.
};

/// Those of a block's keys that may be new to `distinct`. A worker keeps one, and its blocks come in encounter order.
class candidates {
 public:
  void from_hashes(std::span<const std::uint64_t> hashes, std::size_t lanes);
  /// Leaves out keys that this worker met lately.
  void from_integers(std::span<const std::uint64_t> keys, std::size_t lanes);

  [[nodiscard]] std::span<const std::uint32_t> places() const noexcept { return {places_.data(), size_}; }
  [[nodiscard]] std::uint64_t hash_at(std::size_t i) const noexcept { return hashes_[i]; }

  [[nodiscard]] key_batch of_lane(std::size_t lane) noexcept {
    const std::size_t start = order_.start_of(lane);
    return {{lane_hashes_.data() + start, order_.size_of(lane)}, lane_places_.data() + start, is_first_.data()};
  }
  /// The places of the keys that proved new, once every lane has been inserted. It may be asked once.
  std::span<const std::uint32_t> firsts() noexcept;

 private:
  void make_room(std::size_t size);
  std::size_t drop_recent(std::span<const std::uint64_t> keys);
  void sort_by_lane(std::size_t lanes);

  std::size_t size_ = 0;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint32_t> places_;
  std::vector<std::uint64_t> lane_hashes_;
  std::vector<std::uint32_t> lane_places_;
  std::vector<std::uint8_t> is_first_;
  partition_sort order_;

  std::vector<std::uint64_t> recent_;
  std::size_t unfiltered_blocks_ = 0;
};

}  // namespace numastream::detail
