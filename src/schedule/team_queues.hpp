#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace numastream::detail {

/// Blocks that nobody has claimed yet, in encounter order: the places `[next, end)`.
struct alignas(64) block_queue {
  std::atomic<std::size_t> next{0};
  std::size_t end = 0;
};

/// Adjacent blocks, sorted into one queue for each team.
class team_queues {
 public:
  /// Block `first + i` goes to `team_of[i]`.
  team_queues(std::size_t first, std::span<const std::size_t> team_of, std::size_t teams);

  block_queue& operator[](std::size_t team) noexcept { return queues_[team]; }
  [[nodiscard]] std::size_t size() const noexcept { return queues_.size(); }
  [[nodiscard]] std::size_t block_at(std::size_t place) const noexcept { return first_ + offsets_[place]; }
  /// The block after the last.
  [[nodiscard]] std::size_t end() const noexcept { return first_ + offsets_.size(); }

 private:
  std::size_t first_;
  std::vector<block_queue> queues_;
  std::vector<std::uint32_t> offsets_;
};

/// What a worker has taken from a queue.
struct block_claim {
  std::size_t begin = 0;  ///< It is empty if the queue was.
  std::size_t end = 0;
  const team_queues* places = nullptr;  ///< If this is not null, those two are places in it, and otherwise blocks.
  std::size_t team = 0;                 ///< Whose queue there they come from.
  std::size_t joined_before = 0;        ///< How many earlier blocks of an ordered run arrived as part of another.

  [[nodiscard]] bool empty() const noexcept { return begin == end; }
  [[nodiscard]] std::size_t block_at(std::size_t place) const noexcept {
    return places != nullptr ? places->block_at(place) : place;
  }
};

}  // namespace numastream::detail
