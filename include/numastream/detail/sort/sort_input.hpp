#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "numastream/detail/keys/ordering.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/sort/element_codec.hpp"

namespace numastream::detail {

/// Sorted records side by side, or else the places of elements that have not moved. Those are then destroyed in the
/// order in which they were made, which is several times faster for the heap.
struct sorted_view {
  const void* records = nullptr;
  void* const* places = nullptr;
};

/// How the compiled half sorts elements whose type it does not know.
struct sort_rules {
  const element_codec& codec;
  /// What an element takes while it is being sorted, apart from what it owns.
  std::size_t working_bytes;
  function_ref<bool(const void*, const void*)> less;
  /// Lends the sorted elements to `use`.
  function_ref<void(const sort_source&, const run&, function_ref<void(sorted_view)> use)> sort;
  /// Set if runs can be merged as a cheaper type that is written the same way.
  const sort_rules* for_merging = nullptr;
};

/// Rules that merge runs of `std::string` as views into their pages, with no allocation for each.
const sort_rules& text_merging_rules(sort_order order);

/// The result of a sort that went to disk.
class spilled_elements {
 public:
  virtual ~spilled_elements() = default;

  [[nodiscard]] virtual std::size_t size() const noexcept = 0;
  /// At least one of the elements `[lo, hi)`, starting with the first. They last until this seat's next call.
  virtual element_span read(const block& at, std::size_t lo, std::size_t hi) = 0;
};

class run_store;

/// Keeps what the workers push, each on its own node. Past the budget, each sorts what it holds and writes that out.
class sort_input {
 public:
  sort_input(const sort_rules& rules, memory_share& share, const run& owner);
  sort_input(const sort_input&) = delete;
  sort_input& operator=(const sort_input&) = delete;
  ~sort_input();

  /// Runs a node that has been opened.
  template <class T, node Node>
  void take_all(Node& node, const extent& positions) {
    execute(node, owner_, plan(positions, needs_order<Node>(positions)), [&](const block& at) {
      lane& own = begin_block(at);
      const bool more = fill<T>(own, node, at);
      make_room(own, 0);
      return more;
    });
  }

  /// Null if the elements fit the budget. In that case `sort_in_memory` hands them to `sort`.
  std::shared_ptr<spilled_elements> merge_spilled();
  void sort_in_memory(function_ref<void(const sort_source&)> sort);

 private:
  /// Elements that are adjacent both in memory and in encounter order.
  struct piece {
    element_span elements;
    std::size_t block;     // The first of the adjacent blocks that it belongs to,
    std::size_t sequence;  // and its place among their pieces.
  };

  struct lane {
    std::byte* start = nullptr;  // Of the piece being filled.
    std::byte* counted = nullptr;
    std::byte* next = nullptr;
    std::byte* end = nullptr;
    std::size_t uncounted_heap = 0;
    std::size_t cost = 0;
    std::size_t chunk_bytes = 1024;
    std::size_t block = 0;
    std::size_t sequence = 0;
    std::size_t next_position = endless;
    std::vector<piece> pieces;
    std::vector<placed_memory> chunks;
  };

  template <class T, node Node>
  bool fill(lane& own, Node& node, const block& at) {
    using reference = reference_of<Node>;
    const auto add_one = [&](reference item) NUMASTREAM_INLINE {
      if (own.next == own.end || own.uncounted_heap > own.chunk_bytes / 16) make_room(own, 1);
      const T* const kept = ::new (static_cast<void*>(own.next)) T(static_cast<reference>(item));
      own.next += sizeof(T);
      own.uncounted_heap += detail::heap_bytes(*kept);
      return true;
    };
    if constexpr (std::is_trivially_destructible_v<T>) {
      const auto add_burst = [&](std::size_t lo, std::size_t hi, const auto& loop) {
        bool more = true;
        for (std::size_t count = 0; more && lo < hi; lo += count) {
          count = std::min(hi - lo, 1 + (16384 / sizeof(T)));
          if (static_cast<std::size_t>(own.end - own.next) < count * sizeof(T)) make_room(own, count);
          auto* place = reinterpret_cast<T*>(own.next);
          const auto add = [&](reference item) NUMASTREAM_INLINE {
            ::new (static_cast<void*>(place++)) T(static_cast<reference>(item));
            return true;
          };
          more = loop(add, lo, lo + count);
          own.next = reinterpret_cast<std::byte*>(place);
        }
        return more;
      };
      return push_block(node, at, with_bursts(add_one, add_burst));
    } else {
      return push_block(node, at, add_one);
    }
  }

  [[nodiscard]] block_plan plan(extent positions, bool ordered) const;
  lane& begin_block(const block& at);
  /// Counts what the lane has gained, spills if need be, and leaves room for `count` more elements.
  void make_room(lane& own, std::size_t count);
  void count_gains(lane& own);
  void end_piece(lane& own) const;
  void spill(lane& own);
  void clear(lane& own) noexcept;

  const sort_rules& rules_;
  memory_share& share_;
  const run& owner_;
  per_seat<lane> lanes_;
  std::atomic<bool> spilling_ = false;
  std::unique_ptr<run_store> runs_;
};

}  // namespace numastream::detail
