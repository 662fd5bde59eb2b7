#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "numastream/detail/sort/sort_input.hpp"
#include "numastream/detail/sort/sort_rules.hpp"

namespace numastream::detail {

/// The result of a sort that went to disk or ran across ranks, read by position.
///
/// Each rank holds a run of the positions. The blocks that it is given need not end where that run does, so it borrows
/// what it lacks from the others.
class sorted_pages {
 public:
  /// Sorts. `ranks` may be null, and otherwise this is collective.
  sorted_pages(std::unique_ptr<sort_input> in, const sort_rules& rules, rank_link* ranks, page_store::role purpose);

  /// Over all ranks.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// Makes `wanted` readable on this rank, in place of what was borrowed before. Collective.
  void borrow(interval wanted, const sort_rules& rules, rank_link& ranks);

  /// Null for an item that is on disk or on another rank.
  [[nodiscard]] const void* address_of(std::size_t position) const noexcept;
  void account(const block& at, std::size_t lo, std::size_t hi) const;
  /// At least one of the items `[lo, hi)`, starting with the first. They last until this seat's next call.
  template <class T>
  NUMASTREAM_INLINE std::span<T> read(const block& at, std::size_t lo, std::size_t hi) {
    window& own = windows_[at.seat];
    if (lo - own.positions.lo >= own.positions.size()) [[unlikely]]
      move_window(own, lo);
    return {static_cast<T*>(own.items.data) + (lo - own.positions.lo), std::min(hi, own.positions.hi) - lo};
  }

 private:
  /// The page that holds a position, and the positions that it holds.
  struct location {
    const page_list* list = nullptr;
    std::size_t page = 0;
    interval positions;
    std::size_t offset = 0;  ///< Of the first of those in the page.
  };

  /// The page that a worker read last.
  struct window {
    page_reader reader;
    interval positions;
    item_span items;
  };

  void move_window(window& own, std::size_t position) const;
  [[nodiscard]] location locate(std::size_t position) const noexcept;
  [[nodiscard]] const codec& type() const noexcept { return *own_.kinds().front(); }

  page_store::description what_;
  page_list own_;
  interval own_positions_;
  std::size_t size_ = 0;
  std::optional<page_list> borrowed_;  // The wanted positions before this rank's own, and then those after.
  interval wanted_;
  per_seat<window> windows_;
};

}  // namespace numastream::detail
