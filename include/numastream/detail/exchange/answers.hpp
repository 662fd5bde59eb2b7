#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "numastream/detail/exchange/bit_list.hpp"
#include "numastream/detail/exchange/exchange.hpp"
#include "numastream/detail/memory/page_list.hpp"
#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {

/// Brings one bit for each item of an exchange back into encounter order, though no item carries its position.
///
/// Each *task* sends the items of some adjacent elements, and notes their partitions. A partition's reader answers in
/// the order in which it reads. The scatter is stable, so an item's answer is the next one of its partition:
///
///     partitions of a task's items   0 1 1 0 - 1        answers of partition 0   ... a d ...
///     its answers in order           a b c d 0 e        answers of partition 1   ... b c e ...
class answers {
 public:
  /// For all that goes into `items` from now on. Its writers must restart at each task's number.
  answers(std::size_t tasks, exchange& items);

  /// Stands for the partition of an element that sent no item. Its answer is 0.
  [[nodiscard]] std::uint16_t no_partition() const noexcept { return static_cast<std::uint16_t>(partitions_); }
  /// That needs a number too.
  static constexpr std::size_t most_partitions = exchange::partition_limit / 2;

  void begin_task(std::size_t task, std::size_t seat);
  /// Notes where the next elements of the seat's task went.
  void note_sent(std::span<const std::uint16_t> partitions, std::size_t seat);
  /// Returns the bytes that the notes take.
  std::size_t end_sending();

  /// A partition's reader adds a bit here for every item, also for those that came before the tasks'.
  [[nodiscard]] bit_list& of_partition(std::size_t partition) noexcept { return by_partition_[partition].bits; }
  /// Once the partitions have been read. Collective.
  void deliver(const exchange& items);
  /// After that: a bit for each element of the task.
  [[nodiscard]] const bit_list& of_task(std::size_t task) const noexcept { return tasks_[task].bits; }

 private:
  struct task_notes {
    std::vector<std::size_t> ends;  // Of its items in each partition: within the task at first, and then this rank.
    bit_list bits;
  };
  struct alignas(64) padded_bits {
    bit_list bits;
  };
  /// The answer to an item.
  struct bit_address {
    const std::uint64_t* words;
    std::size_t index;
  };

  void accumulate_counts();
  [[nodiscard]] std::size_t items_in(std::size_t partition) const noexcept;
  std::vector<bit_address> fetch_from_owners(const exchange& items, delivery& storage) const;
  void replay(std::size_t task, std::span<const bit_address> firsts);

  std::size_t partitions_;
  std::vector<task_notes> tasks_;
  std::vector<padded_bits> by_partition_;
  memory_charge charge_;
  page_list routes_;  // The partition of each element.
  made_per_seat<page_writer<std::uint16_t>> writers_;
};

}  // namespace numastream::detail
