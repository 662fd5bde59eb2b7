#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/page_list.hpp"
#include "numastream/detail/memory/page_writer.hpp"
#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/pipeline/growing_array.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/placed_array.hpp"

namespace numastream::detail {

/// Adds the elements of a block to a writer of `T`s.
template <class T, node Node, class Writer>
bool write_block(Node& node, const block& at, Writer& writer) {
  using reference = reference_of<Node>;
  const auto add_one = [&](reference item) NUMASTREAM_INLINE {
    writer.add(static_cast<reference>(item));
    return true;
  };
  if constexpr (std::is_trivially_destructible_v<T> && !has_page_text<T>) {
    const auto add_burst = [&](std::size_t lo, std::size_t hi, const auto& loop) {
      bool more = true;
      for (std::size_t count = 0; more && lo < hi; lo += count) {
        count = std::min(hi - lo, 1 + (4096 / sizeof(T)));
        T* next = writer.reserve(count);
        const auto add = [&](reference item) NUMASTREAM_INLINE {
          ::new (static_cast<void*>(next)) T(static_cast<reference>(item));
          ++next;
          return true;
        };
        more = loop(add, lo, lo + count);
        writer.end_at(next);
      }
      return more;
    };
    return push_block(node, at, with_bursts(add_one, add_burst));
  } else {
    return push_block(node, at, add_one);
  }
}

/// Where the pages lie, if that would suit an array of their items. Otherwise none.
std::vector<stripe> stripes_of(const page_list& pages);

/// Has the workers call `move_page(index)` for each page, near its place in `array`. If one throws, this destroys what
/// the others have put there.
void move_pages_to(void* array, const page_list& pages, function_ref<void(std::size_t)> move_page);

/// A result whose length is not known beforehand, in pages on the workers' nodes, from which it is moved once.
/// With `Travels`, its pages can go to other ranks.
template <class T, bool Travels = false>
class staging {
 public:
  using writer = page_writer<T, one_partition, Travels>;

  explicit staging(const run& owner)
      : share_(owner), pages_({kinds, "", page_store::role::result}, share_, owner), writers_(owner) {}

  writer& writer_of(std::size_t seat) { return writers_.of(seat, pages_, seat); }

  /// Runs a node that has been opened. With a `direct` array, each block's output moves on there and none stays here.
  template <node Node>
  void fill(Node& node, extent positions, const run& owner, growing_array* direct = nullptr) {
    // A long block's output leaves the cache before it moves on, which only stripes make up for.
    if (Travels || owner.layout().teams().size() == 1) positions.block_growth = 1;
    const bool ordered = direct != nullptr || needs_order<Node>(positions);
    const block_plan plan = owner.plan(positions, ordered ? block_order::in_order : block_order::joined).hurry();
    const auto stage_block = [&](const block& at) {
      writer& own = writer_of(at.seat);
      own.begin_block(at);
      const bool more = write_block<T>(node, at, own);
      if (direct != nullptr) {
        own.close();
        direct->append(at, std::exchange(pages_.pages_of(at.seat), {}));
      }
      return more;
    };
    if constexpr (Travels) {
      check_travels<T>();
      // Ranks follow each other in encounter order only within a round.
      execute(node, owner, plan, stage_block, [] { return endless; }, [&](rounds& /*round*/) { seal(); });
    } else {
      execute(node, owner, plan, stage_block);
      seal();
    }
  }

  /// Ends the writing. Collective if it `Travels`.
  void seal() {
    // Their last pages are complete, so only many writers are worth a pass.
    writers_.size() > 8 ? finish_writers(writers_, pages_.owner()) : finish_writers(writers_);
    Travels ? pages_.seal_on_every_rank() : pages_.seal();
  }

  [[nodiscard]] std::size_t size() const noexcept { return pages_.size(); }
  [[nodiscard]] const page_list& pages() const noexcept { return pages_; }

  /// Calls `take(items)` for a page and frees it, so that the result can grow into its memory.
  template <class Take>
  void take_page(std::size_t index, const Take& take) {
    page_reader reader;
    take(pages_.read_whole(index, reader).template as<T>());
    pages_.release(index);
  }

  /// Moves the elements into an array, with all workers.
  placed_array<T> to_array(std::optional<placement> where = std::nullopt) {
    const run::phase moving(pages_.owner(), phase_names::result);
    placed_memory memory =
        pages_.owner().allocate_beside(size(), sizeof(T), alignof(T), where, [&] { return stripes_of(pages_); });
    T* const out = static_cast<T*>(memory.data());
    const auto move_page = [&](std::size_t index) {
      take_page(index, [&](std::span<T> items) {
        std::uninitialized_move(items.begin(), items.end(), out + pages_.start_of(index));
      });
    };
    move_pages_to(out, pages_, move_page);
    return {std::move(memory), size()};
  }

 private:
  static constexpr std::array kinds{&codec_of<T, Travels>};

  memory_share share_;
  page_list pages_;
  made_per_seat<writer> writers_;
};

}  // namespace numastream::detail
