#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/memory/page_list.hpp"
#include "numastream/detail/memory/page_writer.hpp"
#include "numastream/detail/pipeline/holding.hpp"

namespace numastream::detail {

/// Elements that wait for the end of a round, block by block. It is a `holding` whose memory is pages, so it spills.
template <class E>
class paged_elements {
  using reference = typename E::reference;
  using value = typename E::value;
  static constexpr hold how = best_hold<E>();
  using item =
      std::conditional_t<how == hold::by_pointer || how == hold::not_at_all, std::remove_reference_t<reference>*,
                         std::conditional_t<how == hold::as_text, page_text,
                                            std::conditional_t<how == hold::by_value, value, kept_as_t<value, true>>>>;

 public:
  using writer = page_writer<item>;
  static constexpr bool can_hold = how != hold::not_at_all;
  static constexpr bool can_spill = can_hold && (is_record<item> || item_format<item>::is_writable());

  paged_elements(std::string_view stage, memory_share& share, const run& owner)
      : pages_({kinds, stage}, share, owner), writers_(owner), readers_(owner) {}

  /// The writer for the elements of a block, which has this number within the round.
  writer& begin_block(std::size_t number, std::size_t seat) {
    writer& own = writers_.of(seat, pages_, seat);
    own.restart_at(number);
    return own;
  }

  NUMASTREAM_INLINE static void add(writer& out, reference added) {
    if constexpr (std::is_pointer_v<item> && how != hold::by_value) {
      out.add(std::addressof(added));
    } else if constexpr (how == hold::as_text) {
      out.add(page_text{added});
    } else {
      out.add(static_cast<reference>(added));
    }
  }

  /// Ends the writing, and leaves half the budget free. Returns the bytes of all elements.
  std::size_t seal() {
    finish_writers(writers_, pages_.owner());
    pages_.seal();
    pages_.leave_room();
    return pages_.length();
  }

  /// Again, after the stage has taken more.
  void leave_room() { pages_.leave_room(); }

  [[nodiscard]] home home_of(std::size_t number) const noexcept { return pages_.home_from(number); }

  /// Calls `visit(first, count, element_at)` for each page of a block with `size` elements, until it returns false.
  /// `element_at(i)` gives what converts to the reference of element `first + i`, for use within the full expression.
  template <class Visit>
  bool for_each_page(std::size_t number, std::size_t size, std::size_t seat, const Visit& visit) {
    for (std::size_t index = pages_.first_page_from(number), first = 0; first < size; ++index) {
      const std::span<item> items = pages_.read_whole(index, readers_[seat]).template as<item>();
      const auto element_at = [data = items.data()](std::size_t i) NUMASTREAM_INLINE -> decltype(auto) {
        if constexpr (std::is_pointer_v<item> && how != hold::by_value) {
          return static_cast<reference>(*data[i]);
        } else if constexpr (how == hold::as_text) {
          return std::string_view(data[i].view);
        } else if constexpr (how == hold::as_owned) {
          return value(std::as_const(data[i]));
        } else {
          return static_cast<reference>(data[i]);
        }
      };
      if (!visit(first, std::min(items.size(), size - first), element_at)) return false;
      first += items.size();
    }
    return true;
  }

 private:
  static constexpr std::array kinds{&codec_of<item>};

  page_list pages_;
  made_per_seat<writer> writers_;
  per_seat<page_reader> readers_;
};

}  // namespace numastream::detail
