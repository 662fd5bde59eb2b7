#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "numastream/detail/sort/sorted_pages.hpp"

namespace numastream::detail {

/// What a sort holds of the budget, for as long as its result is read.
class sort_memory {
 public:
  explicit sort_memory(const run& owner) : share(owner) {}
  sort_memory(const sort_memory&) = delete;
  sort_memory& operator=(const sort_memory&) = delete;
  ~sort_memory() {
    if (owned_ >= least_counted) memory_share::note_freed_heap(owned_);
  }

  /// Empty if the budget has no room for that much.
  [[nodiscard]] std::optional<memory_charge> reserve(std::size_t size) {
    if (size < least_counted) return memory_charge();
    memory_charge reserved(&share, size);
    return share.exceeded() ? std::nullopt : std::optional(std::move(reserved));
  }
  /// Counts a result that lies in an array, and what its elements own.
  void hold_array(std::size_t size, std::size_t owned) noexcept {
    owned_ = owned;
    if (size + owned >= least_counted) share.add(size + owned);
  }

  memory_share share;
  std::unique_ptr<sort_input> input;
  std::optional<sorted_pages> pages;

 private:
  // The budget's counters are the whole process's, so workers that each sort small inner streams would queue for them.
  static constexpr std::size_t least_counted = std::size_t{32} << 10U;

  std::size_t owned_ = 0;
};

}  // namespace numastream::detail
