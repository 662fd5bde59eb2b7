#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "numastream/detail/exchange/exchange.hpp"
#include "numastream/detail/exchange/page_key.hpp"
#include "numastream/detail/exchange/table_budget.hpp"

namespace numastream::detail {

/// Gives an item's partition: the leading bits of its key's hash, after the `shared_bits` in which all items agree.
struct by_hash {
  explicit by_hash(const exchange& to, unsigned shared_bits = 0) noexcept
      : shift(std::min(64 - shared_bits - to.partition_bits(), 63U)), mask(to.partitions() - 1) {}
  NUMASTREAM_INLINE std::size_t operator()(const auto& item) const { return of_hash(detail::hash_of_item(item)); }
  [[nodiscard]] NUMASTREAM_INLINE std::size_t of_hash(std::uint64_t hash) const { return (hash >> shift) & mask; }

  unsigned shift;
  std::size_t mask;
};

/// The table into which one worker folds one hash partition after another.
class partition_table {
 public:
  partition_table() = default;
  partition_table(const partition_table&) = delete;
  partition_table& operator=(const partition_table&) = delete;
  virtual ~partition_table() = default;

  /// Starts on a partition, or on a part of one that has been split. Its hashes agree in their first `shared_bits`.
  virtual void begin(std::size_t partition, unsigned shared_bits) = 0;
  /// False if the budget no longer admits the table.
  virtual bool fold(item_span items, table_budget& budget) = 0;
  /// Hands on what the table holds, and empties it.
  virtual void finish() = 0;
  /// For an empty table.
  virtual void free_memory() = 0;

  /// Empties the table into `parts`, where `pass_on` adds the partition's remaining items until `end_split`.
  virtual void begin_split(exchange& parts, by_hash part_of) = 0;
  virtual void pass_on(item_span items) = 0;
  virtual void end_split() = 0;
};

/// Folds each partition that has been delivered here into its worker's table, which `make_table(seat)` makes. Items
/// come in encounter order. A table that outgrows the budget is split by the next bits of the hash, and its parts are
/// folded in hash order. So nothing that a table computes depends on the number of partitions, or on the budget.
/// `results` is for `exchange::for_each_partition`.
void fold_partitions(std::unique_ptr<exchange> items,
                     function_ref<std::unique_ptr<partition_table>(std::size_t)> make_table, std::size_t results = 0);

}  // namespace numastream::detail
