#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "numastream/detail/sort/records.hpp"

namespace numastream::detail {

inline constexpr std::size_t slice_size = 4096;
constexpr std::size_t slices_in(std::size_t size) noexcept { return (size + slice_size - 1) / slice_size; }

/// Runs `task(lo, hi)` over `[0, size)`, a slice at a time.
void for_each_slice(std::size_t size, const run& owner, function_ref<void(std::size_t, std::size_t)> task);

/// When a sort of `size` elements has split them into groups, those larger than this get all workers, one group after
/// another. The rest get one worker each.
std::size_t largest_group_for_one_worker(std::size_t size, const run& owner);

/// A sort's input, cut into one chunk per task, each on one node. No result depends on the cuts, so they may depend on
/// the workers.
class chunks {
 public:
  chunks(const sort_source& in, std::size_t record_size, const run& owner);

  [[nodiscard]] std::size_t count() const noexcept { return cuts_.size() - 1; }
  [[nodiscard]] std::size_t start_of(std::size_t chunk) const noexcept { return cuts_[chunk]; }
  [[nodiscard]] std::byte* address_of(std::size_t position) const noexcept;

  void for_each(function_ref<void(std::size_t chunk)> task) const;

  /// Calls `visit(records, position, count)` over `[lo, hi)`, in order, with at most `longest` at a time.
  template <class Visit>
  void visit(std::size_t lo, std::size_t hi, std::size_t longest, const Visit& visit) const {
    for (std::size_t index = span_at(lo); lo < hi; ++index) {
      for (const std::size_t end = std::min(hi, starts_[index + 1]); lo < end;) {
        const std::size_t count = std::min(end - lo, longest);
        visit(address_in(index, lo), lo, count);
        lo += count;
      }
    }
  }

  /// Tells the report that `[lo, hi)` has been read.
  void note_read(std::size_t lo, std::size_t hi) const;

 private:
  [[nodiscard]] std::vector<stripe> find_stripes() const;
  [[nodiscard]] std::size_t span_at(std::size_t position) const noexcept;
  [[nodiscard]] std::byte* address_in(std::size_t index, std::size_t position) const noexcept {
    return static_cast<std::byte*>(in_.spans[index].data) + ((position - starts_[index]) * record_size_);
  }

  const sort_source& in_;
  std::size_t record_size_;
  const run& owner_;
  std::vector<std::size_t> cuts_;    // The start of each chunk, and then the end.
  std::vector<std::size_t> starts_;  // Of each span, and then the end.
};

}  // namespace numastream::detail
