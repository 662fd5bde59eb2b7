#pragma once

#include <cstddef>
#include <memory>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/collectors/groups/overflow_batch.hpp"

namespace numastream::detail {

class run;

/// Keeps one grouping's overflow within its share of the memory budget. Workers share it.
///
/// Where batches are enclosed depends on the input alone. When an enclosure is settled, and whether a batch is spilled,
/// depends on the moment, and cannot change a result.
class overflow_keeper {
 public:
  /// One partition's folded entries, and what keeps them alive.
  struct settled_slice {
    overflow_batch::slice entries;
    std::shared_ptr<void> owner;
    std::size_t resident_bytes;
  };

  /// What needs the items' types.
  struct typed_work {
    overflow_batch::writer write_items;
    function_ref<settled_slice(const overflow_batches& batches, std::size_t part)> fold;
  };

  overflow_keeper();
  overflow_keeper(overflow_keeper&& other) noexcept;
  overflow_keeper& operator=(overflow_keeper&&) = delete;
  ~overflow_keeper();

  /// Claims a share of the budget. A grouping within another makes none: the outer one spills its states whole.
  void open(const run& owner);

  /// Memory for a batch, cut from huge pages. From the heap, faulting it in would cost as much as filling it.
  std::shared_ptr<void> allocate(std::size_t size, std::size_t alignment);

  /// Takes note of a new batch or enclosure. Over budget, the caller helps to settle and spill, a partition at a time.
  std::shared_ptr<overflow_batch> keep(overflow_batch batch, const typed_work& work);

  /// For a worker that is about to take in more elements: it first helps to settle enclosures.
  /// So that work is shared, and what is still unsettled when the input ends is left to the final fold.
  void relieve(const typed_work& work);

  /// Throws `error` if memory that cannot be spilled goes on growing when the machine has no more.
  void note_growth(std::size_t size);

  /// How many of `seats` workers can each fold a partition without exceeding the budget.
  [[nodiscard]] std::size_t folders(std::size_t seats) const;
  [[nodiscard]] std::size_t budget() const;

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace numastream::detail
