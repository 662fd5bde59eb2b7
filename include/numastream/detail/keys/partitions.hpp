#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace numastream::detail {

/// Which of `parts` a hash belongs to. It uses the bits that `key_index` does not.
constexpr std::size_t partition_of(std::uint64_t hash, std::size_t parts) noexcept {
  return ((hash >> 32U) * parts) >> 32U;
}

/// A stable counting sort by partition. It keeps its capacity.
class partition_sort {
 public:
  static constexpr std::size_t most_parts = 256;

  /// `hash_of(i)` is the hash at each position below `size`.
  template <class HashOf>
  void count(std::size_t size, std::size_t parts, const HashOf& hash_of) {
    parts_.resize(size);
    std::uint8_t* const part = parts_.data();
    for (std::size_t i = 0; i < size; ++i) part[i] = static_cast<std::uint8_t>(partition_of(hash_of(i), parts));
    find_starts(parts);
  }

  /// Calls `move(from, to)` for each position, in order.
  template <class Move>
  void scatter(const Move& move) const {
    std::array<std::uint32_t, most_parts> next;
    std::copy_n(starts_.begin(), starts_.size() - 1, next.begin());
    std::size_t from = 0;
    for (const std::uint8_t part : parts_) move(from++, next[part]++);
  }

  [[nodiscard]] std::size_t start_of(std::size_t part) const noexcept { return starts_[part]; }
  [[nodiscard]] std::size_t size_of(std::size_t part) const noexcept { return starts_[part + 1] - starts_[part]; }

 private:
  void find_starts(std::size_t parts);

  std::vector<std::uint8_t> parts_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace numastream::detail
