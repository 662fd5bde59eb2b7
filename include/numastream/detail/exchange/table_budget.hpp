#pragma once

#include <cstddef>
#include <mutex>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/memory/budget.hpp"

namespace numastream::detail {

/// Keeps the table into which one worker folds a partition within that worker's part of the budget.
///
/// One key's state cannot be split, and may be larger. Once memory is short, only one worker at a time goes on with
/// such a table, and gets an `error` if the machine has no more.
class table_budget {
 public:
  /// What the workers of one pass share.
  struct for_pass {
    /// For partitions of about `partition_bytes`.
    for_pass(memory_share& stage, std::size_t partition_bytes, const run& owner);
    for_pass(const for_pass&) = delete;
    for_pass& operator=(const for_pass&) = delete;
    ~for_pass();

    memory_share& share;
    std::size_t workers;
    std::size_t expected;   ///< What the tables and their readers take together.
    memory_charge reserve;  ///< Keeps pages from filling that while the tables are between partitions.
    std::mutex overdraft;
  };

  /// Releases the budget when a worker leaves a partition, also by an exception.
  class scope {
   public:
    explicit scope(table_budget& budget) noexcept : budget_(budget) {}
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() { budget_.release(); }

   private:
    table_budget& budget_;
  };

  explicit table_budget(for_pass& all) noexcept
      : all_(all), charge_(&all.share), overdraft_(all.overdraft, std::defer_lock) {}

  /// False if the table should be split. What its keys and states own has grown by about `added`, and `weigh()` gives
  /// the whole of that exactly, but slowly.
  bool admits(const auto& table, std::size_t added, function_ref<std::size_t()> weigh) {
    contents_ += added;
    return table.size_in_bytes() + contents_ < next_look_ ||
           look(table.size_in_bytes(), weigh, [&] { return table.can_be_split(); });
  }
  /// True if the table is larger than a worker's part.
  [[nodiscard]] bool is_overdrawn() const noexcept { return is_overdrawn_; }
  /// For a table that has been emptied.
  void release() noexcept;

 private:
  static constexpr std::size_t first_look = std::size_t{64} << 10U;

  bool look(std::size_t own_bytes, function_ref<std::size_t()> weigh, function_ref<bool()> can_be_split);

  for_pass& all_;
  std::size_t contents_ = 0;
  std::size_t next_look_ = first_look;
  bool is_overdrawn_ = false;
  memory_charge charge_;
  std::unique_lock<std::mutex> overdraft_;
};

}  // namespace numastream::detail
