#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/room_watch.hpp"
#include "numastream/detail/pipeline/holding.hpp"
#include "numastream/detail/pipeline/vectorise.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {

/// Where one worker's output for one block lies, or a part of that.
struct staged_piece {
  std::size_t block = 0;
  std::size_t sequence = 0;
  void* data = nullptr;
  std::size_t size = 0;
  std::size_t offset = 0;  ///< In the whole result.
};

/// Puts the pieces in encounter order and sets their offsets. Returns the size of the whole.
std::size_t arrange(std::vector<staged_piece>& pieces);

/// A result that is written once, in encounter order, into address space for the most that it could hold.
/// Only the pages that it reaches become memory. Its elements are copied as bytes.
class growing_array {
 public:
  /// Takes no room if staging is the better way: for a small result, a bound that might not fit, or a machine with
  /// several nodes, where a page's place depends on the final size.
  growing_array(std::size_t most, std::size_t element_size, std::size_t alignment, std::optional<placement> where,
                const run& owner);

  [[nodiscard]] bool has_room() const noexcept { return memory_.data() != nullptr; }
  /// Waits for the block's turn only to learn where its pieces go.
  void append(const block& at, std::span<const staged_piece> pieces) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return bytes_ / element_size_; }
  [[nodiscard]] placed_memory finish() noexcept;

 private:
  placed_memory memory_;
  std::size_t element_size_;
  std::size_t room_ = 0;
  std::size_t bytes_ = 0;
  turnstile order_;
};

/// One worker's output, in chunks on its own node that never move.
template <class T>
class staging_lane {
 public:
  staging_lane() = default;
  staging_lane(staging_lane&&) noexcept = default;
  staging_lane& operator=(staging_lane&&) = delete;
  ~staging_lane() {
    if (start_ != next_) std::destroy(start_, next_);
    for (const staged_piece& piece : pieces) std::destroy_n(static_cast<T*>(piece.data), piece.size);
  }

  /// Adds the elements of a block.
  template <node Node>
  bool fill(Node& node, const block& at, const run& owner) {
    const auto add_one = [&](reference_of<Node> item) NUMASTREAM_INLINE {
      reserve(1, at, owner);
      put(next_, static_cast<reference_of<Node>>(item));
      detail::watch_room_for(*next_++, owner);
      return true;
    };
    if constexpr (std::is_trivially_destructible_v<T>) {
      const auto add_burst = [&](std::size_t lo, std::size_t hi, const auto& loop) {
        bool more = true;
        while (more && lo < hi) {
          const std::size_t count = std::min(hi - lo, 1 + (8192 / sizeof(T)));
          reserve(count, at, owner);
          appender<staging_lane, T> end(*this, next_);
          const auto add = [&](reference_of<Node> item) NUMASTREAM_INLINE {
            end.add(static_cast<reference_of<Node>>(item));
            return true;
          };
          more = loop(add, lo, lo + count);
          lo += count;
        }
        return more;
      };
      return push_block(node, at, with_bursts(add_one, add_burst));
    } else {
      return push_block(node, at, add_one);
    }
  }

  void end_piece(const block& at) {
    if (next_ == start_) return;
    pieces.push_back({.block = at.index,
                      .sequence = pieces.size(),
                      .data = start_,
                      .size = static_cast<std::size_t>(next_ - start_)});
    start_ = next_;
  }

  /// Forgets the pieces, which need no destruction, and fills the last chunk again.
  void rewind() noexcept {
    pieces.clear();
    if (!chunks_.empty()) start_ = next_ = static_cast<T*>(chunks_.back().data());
  }

  std::vector<staged_piece> pieces;

 private:
  friend class appender<staging_lane, T>;

  template <class Reference>
  NUMASTREAM_INLINE static void put(T* place, Reference&& item) {
    ::new (static_cast<void*>(place)) T(std::forward<Reference>(item));
  }
  NUMASTREAM_INLINE void end_at(T* end) noexcept { next_ = end; }

  NUMASTREAM_INLINE void reserve(std::size_t count, const block& at, const run& owner) {
    if (static_cast<std::size_t>(end_ - next_) < count) [[unlikely]]
      grow(count, at, owner);
  }

  [[gnu::noinline]] void grow(std::size_t count, const block& at, const run& owner) {
    end_piece(at);
    const std::size_t bytes = std::size_t{4096} << std::min<std::size_t>(2 * chunks_.size(), 13);
    const std::size_t capacity = std::max(count, bytes / sizeof(T));
    start_ = next_ = static_cast<T*>(chunks_.emplace_back(owner.allocate<T>(capacity, placement::caller)).data());
    end_ = next_ + capacity;
  }

  std::vector<placed_memory> chunks_;
  T* start_ = nullptr;
  T* next_ = nullptr;
  T* end_ = nullptr;
};

/// All the output of a stream whose length is not known beforehand, ready to be moved once.
template <class T>
class staging {
 public:
  /// With a `direct` array, each block's output moves on there and nothing stays here.
  template <node Node>
  staging(Node& node, const extent& positions, const run& owner, growing_array* direct = nullptr) : lanes_(owner) {
    const bool ordered = direct != nullptr || needs_order<Node>(positions);
    const block_plan plan = owner.plan(positions, ordered ? block_order::in_order : block_order::joined).hurry();
    execute(node, owner, plan, [&](const block& at) {
      staging_lane<T>& lane = lanes_[at.seat];
      const bool more = lane.fill(node, at, owner);
      lane.end_piece(at);
      if (direct != nullptr) {
        direct->append(at, lane.pieces);
        lane.rewind();
      }
      return more;
    });
    for (std::size_t seat = 0; seat < lanes_.size(); ++seat) {
      pieces_.insert(pieces_.end(), lanes_[seat].pieces.begin(), lanes_[seat].pieces.end());
    }
    size_ = arrange(pieces_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Calls `visit(span)` for the stretches that make up `[lo, hi)`, in order.
  template <class Visit>
  void visit(std::size_t lo, std::size_t hi, Visit&& visit) const {
    auto piece = std::partition_point(pieces_.begin(), pieces_.end(),
                                      [lo](const staged_piece& each) { return each.offset + each.size <= lo; });
    for (; lo < hi; ++piece) {
      const std::size_t count = std::min(hi, piece->offset + piece->size) - lo;
      visit(std::span<T>(static_cast<T*>(piece->data) + (lo - piece->offset), count));
      lo += count;
    }
  }

 private:
  per_seat<staging_lane<T>> lanes_;
  std::vector<staged_piece> pieces_;
  std::size_t size_ = 0;
};

/// Staged elements, as an indexed source that gives them away.
template <class T>
struct staged_node : source {
  using output = element<T&&>;

  template <class Sink>
  bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) const {
    staged.visit(lo, hi, [&](std::span<T> items) {
      for (T& item : items) sink(std::move(item));
    });
    return true;
  }
  [[nodiscard]] extent open(const run& /*owner*/) const { return {.size = staged.size()}; }

  const staging<T>& staged;
};

}  // namespace numastream::detail
