#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "numastream/detail/memory/page_store.hpp"

namespace numastream::detail {

/// Items of one kind in encounter order, which can be read from any position.
class page_list : public page_store {
 public:
  page_list(const description& what, memory_share& share, const run& owner) : page_store(what, 1, share, owner) {}

  /// Once the writers have finished: numbers the items that they added.
  void seal() { seal(destination::this_rank); }
  /// The same, but collective: every rank gets the items of all, rank after rank.
  void seal_on_every_rank() { seal(destination::every_rank); }

  [[nodiscard]] std::size_t size() const noexcept { return starts_.back(); }
  [[nodiscard]] std::size_t page_count() const noexcept { return gathered_.size(); }
  /// The position of a page's first item, or for `page_count()` the size.
  [[nodiscard]] std::size_t start_of(std::size_t index) const noexcept { return starts_[index]; }
  [[nodiscard]] std::size_t page_at(std::size_t position) const noexcept;
  /// The first page whose writer had restarted at `origin` or later. Only for a list that was sealed once.
  [[nodiscard]] std::size_t first_page_from(std::size_t origin) const noexcept;
  /// Where a page's items are, or null if they have to be read back.
  [[nodiscard]] const void* address_of(std::size_t index) const noexcept { return gathered_[index]->items.all().data; }

  [[nodiscard]] home home_of(std::size_t index) const noexcept;
  /// The home of `first_page_from(origin)`, if there is one.
  [[nodiscard]] home home_from(std::size_t origin) const noexcept;

  /// A page's items, which may be moved from. Unless the page is live, they last until the reader is next used.
  item_span read(std::size_t index, page_reader& reader) const;
  /// The same for a reader that goes through all of them, as the report then says.
  item_span read_whole(std::size_t index, page_reader& reader) const {
    note_read(*gathered_[index], 0);
    return read(index, reader);
  }
  /// Frees a page that has been read. Different threads may free different ones, but then only `read` the others.
  void release(std::size_t index) noexcept { gathered_[index].reset(); }

 private:
  void seal(destination where);

  std::vector<std::size_t> starts_{0};
};

}  // namespace numastream::detail
