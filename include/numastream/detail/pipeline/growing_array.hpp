#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "numastream/detail/memory/page.hpp"
#include "numastream/detail/schedule/run.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {

/// A result that is written once, in encounter order, into address space for the most that it could hold.
/// Only the pages that it reaches become memory, each on the node that writes it. Its elements are copied as bytes.
class growing_array {
 public:
  /// For a source of `most` positions. It takes no room if staging is the better way: for a small result, a bound that
  /// might not fit, a placement that depends on the final size, or a source that is local only out of order.
  growing_array(std::size_t most, std::size_t element_size, std::size_t alignment, std::optional<placement> where,
                run::locator home_of, const run& owner);

  [[nodiscard]] bool has_room() const noexcept { return memory_.data() != nullptr; }
  /// Waits for the block's turn only to learn where its pages go.
  void append(const block& at, std::span<const page_ptr> pages);

  [[nodiscard]] std::size_t size() const noexcept { return bytes_ / element_size_; }
  [[nodiscard]] placed_memory finish();

 private:
  [[nodiscard]] placed_memory striped_copy() const;

  const run& owner_;
  placed_memory memory_;
  std::size_t element_size_;
  std::size_t alignment_;
  std::size_t room_ = 0;
  std::size_t bytes_ = 0;
  bool has_huge_pages_ = true;
  std::vector<stripe> stripes_;
  turnstile order_;
};

}  // namespace numastream::detail
