#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/pipeline/vectorise.hpp"
#include "numastream/spill/room_watch.hpp"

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

  /// Adds the elements of positions `[lo, hi)`.
  template <node Node>
  bool fill(Node& node, const block& at, std::size_t lo, std::size_t hi, const run& owner) {
    const auto construct = [](T*& place, reference_of<Node> item) NUMASTREAM_INLINE {
      ::new (static_cast<void*>(place)) T(static_cast<reference_of<Node>>(item));
      ++place;
      return true;
    };
    if constexpr (Node::shape.at_most_one && !Node::shape.sequenced && std::is_trivially_destructible_v<T>) {
      // With room for the most that these positions can yield, the cursor is a local and nothing is checked.
      while (lo < hi) {
        const std::size_t count = std::min(hi - lo, 1 + (8192 / sizeof(T)));
        reserve(count, at, owner);
        T* place = next_;
        const bool more = node.push(at, lo, lo + count, [&](reference_of<Node> item) NUMASTREAM_INLINE {
          return construct(place, static_cast<reference_of<Node>>(item));
        });
        next_ = place;
        lo += count;
        if (!more) return false;
      }
      return true;
    } else {
      return node.push(at, lo, hi, [&](reference_of<Node> item) NUMASTREAM_INLINE {
        reserve(1, at, owner);
        construct(next_, static_cast<reference_of<Node>>(item));
        detail::watch_room_for(next_[-1], owner);
        return true;
      });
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

  std::vector<staged_piece> pieces;

 private:
  NUMASTREAM_INLINE void reserve(std::size_t count, const block& at, const run& owner) {
    if (static_cast<std::size_t>(end_ - next_) < count) [[unlikely]]
      grow(count, at, owner);
  }

  void grow(std::size_t count, const block& at, const run& owner) {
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
  template <node Node>
  staging(Node& node, const extent& positions, const run& owner) : lanes_(owner) {
    const block_order order = needs_order<Node>(positions) ? block_order::in_order : block_order::joined;
    execute(node, owner, owner.plan(positions, order), [&](const block& at) {
      staging_lane<T>& lane = lanes_[at.seat];
      const bool more =
          for_each_piece(node, at, [&](std::size_t lo, std::size_t hi) { return lane.fill(node, at, lo, hi, owner); });
      lane.end_piece(at);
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
