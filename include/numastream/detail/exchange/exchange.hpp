#pragma once

#include <bit>
#include <cstddef>
#include <memory>

#include "numastream/detail/memory/page_writer.hpp"

namespace numastream::detail {

/// One stable scatter of a stream into partitions. Workers add items through `page_writer`s, and after `deliver` each
/// partition is read by one worker of one rank, in encounter order. Its pages may have been in memory, on disk or on
/// another rank, and the reader cannot tell.
///
///                  partition:  0     1     2     3
///     block 0    -> page   | a a | b   | c c | d d |
///     block 1    -> page   | a   | b b | c   | d   |     partition 1 is read down its column
///     blocks 2-9 -> on disk| a.. | b.. | c.. | d.. |
///                          '--- rank 0 -'-- rank 1 -'
class exchange : public page_store {
 public:
  static constexpr std::size_t partition_limit = 65536;

  /// How many partitions suit about `items` items, or `endless` for an unknown number: a power of two, such that a
  /// table with entries of this size fits a core's cache and every worker gets several. Collective.
  static std::size_t partitions_for(std::size_t items, std::size_t entry_bytes, const memory_share& share,
                                    const run& owner);
  /// With more than this many, the pieces in which a partition is read become too short.
  static std::size_t most_partitions(const memory_share& share, const run& owner);

  /// Each rank owns an equal run of the partitions.
  exchange(const description& what, std::size_t partitions, memory_share& share, const run& owner);

  /// Once the writers have finished: makes their items readable, behind those delivered before. Collective.
  void deliver() { deliver(destination::owner_of_partition); }
  /// The same, but every rank gets every partition.
  void deliver_to_every_rank() { deliver(destination::every_rank); }
  /// The same for items that are where they belong already. It is not collective.
  void deliver_here() { deliver(destination::this_rank); }

  /// For a number of partitions that is a power of two.
  [[nodiscard]] unsigned partition_bits() const noexcept {
    return static_cast<unsigned>(std::countr_zero(partitions()));
  }
  [[nodiscard]] interval partitions_of(std::size_t rank) const noexcept;
  [[nodiscard]] interval own_partitions() const noexcept;
  /// Runs `task(partition, seat)` on the workers, for each partition that has been delivered to this rank.
  /// If they will make about so many `results`, each goes to the node that has its share of a striped array of those.
  void for_each_partition(function_ref<void(std::size_t partition, std::size_t seat)> task,
                          std::size_t results = 0) const;
  /// Calls `visit` for a partition's items, a few hundred at a time. It may move from them.
  void read(std::size_t partition, page_reader& reader, function_ref<void(item_span)> visit) const;

 private:
  void deliver(destination where);
};

/// Takes an exchange away to be read, and leaves an empty one like it for what is written meanwhile.
std::unique_ptr<exchange> renew(std::unique_ptr<exchange>& items);

}  // namespace numastream::detail
