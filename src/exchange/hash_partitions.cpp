#include "numastream/detail/exchange/hash_partitions.hpp"

#include <optional>

namespace numastream::detail {
namespace {

constexpr std::size_t parts_per_split = 32;

/// What a worker reuses from one partition to the next.
class partition_folder {
 public:
  explicit partition_folder(table_budget::for_pass& all) : budget_(all) {}

  void fold(const exchange& items, std::size_t partition) {
    const table_budget::scope one_partition(budget_);
    fold_part(items, partition, partition, items.partition_bits());
  }

  std::unique_ptr<partition_table> table;

 private:
  void fold_part(const exchange& items, std::size_t part, std::size_t partition, unsigned shared_bits) {
    table->begin(partition, shared_bits);
    std::optional<exchange> parts;
    items.read(part, reader_, [&](item_span some) {
      if (parts) return table->pass_on(some);
      if (table->fold(some, budget_)) return;
      parts.emplace(items.what(), parts_per_split, items.share(), items.owner().inner());
      table->begin_split(*parts, by_hash(*parts, shared_bits));
      table->free_memory();
      budget_.release();
    });
    if (!parts) {
      table->finish();
      if (budget_.is_overdrawn()) table->free_memory();
      return budget_.release();
    }
    table->end_split();
    parts->deliver_here();
    for (std::size_t each = 0; each < parts_per_split; ++each) {
      fold_part(*parts, each, partition, shared_bits + parts->partition_bits());
    }
  }

  page_reader reader_;
  table_budget budget_;
};

}  // namespace

void fold_partitions(std::unique_ptr<exchange> items,
                     function_ref<std::unique_ptr<partition_table>(std::size_t)> make_table, std::size_t results) {
  table_budget::for_pass tables(items->share(), items->length() / items->partitions(), items->owner());
  made_per_seat<partition_folder> folders(items->owner());
  const auto fold = [&](std::size_t partition, std::size_t seat) {
    partition_folder& own = folders.of(seat, tables);
    if (!own.table) own.table = make_table(seat);
    own.fold(*items, partition);
  };
  items->for_each_partition(fold, results);
  if (items->partitions() == 1) return;  // A small run is spared two passes.
  folders.clear(items->owner(), [](partition_folder& /*each*/, std::size_t /*seat*/) {});
  items->release_all();
}

}  // namespace numastream::detail
