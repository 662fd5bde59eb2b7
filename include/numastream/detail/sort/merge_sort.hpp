#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/schedule/run.hpp"
#include "numastream/detail/sort/records.hpp"
#include "numastream/placed_array.hpp"

namespace numastream::detail {

/// How many of the first `count` elements of the stable merge of two runs come from the left one.
template <class T, class Less>
std::size_t taken_from_left(const T* left, std::size_t left_size, const T* right, std::size_t right_size,
                            std::size_t count, const Less& less) {
  std::size_t lo = count - std::min(count, right_size);
  for (std::size_t hi = std::min(count, left_size); lo < hi;) {
    const std::size_t middle = lo + ((hi - lo) / 2);
    if (less(right[count - middle - 1], left[middle])) {
      hi = middle;
    } else {
      lo = middle + 1;
    }
  }
  return lo;
}

/// std::merge without its branch, which random input mispredicts half the time.
/// Spans that do not interleave, as in input that is partly sorted or reversed, are just copied.
template <class T, class Less>
void merge(const T* left, const T* left_end, const T* right, const T* right_end, T* out, const Less& less) {
  constexpr std::ptrdiff_t stride = 16;
  if (left != left_end && right != right_end && less(*right, left_end[-1])) {
    if (less(right_end[-1], *left)) {
      std::copy(left, left_end, std::copy(right, right_end, out));
      return;
    }
    const auto step = [&]() NUMASTREAM_INLINE {
      const bool from_right = less(*right, *left);
      *out++ = *(from_right ? right : left);
      right += from_right;
      left += !from_right;
    };
    const auto leap = [&](const T*& from) NUMASTREAM_INLINE {
      for (std::ptrdiff_t i = 0; i < stride; ++i) *out++ = *from++;
    };
    while (left_end - left >= stride && right_end - right >= stride) {
      if (!less(*right, left[stride - 1])) {
        leap(left);
      } else if (less(right[stride - 1], *left)) {
        leap(right);
      } else {
        for (std::ptrdiff_t i = 0; i < stride; ++i) step();
      }
    }
    while (left != left_end && right != right_end) step();
  }
  std::copy(right, right_end, std::copy(left, left_end, out));
}

/// A stable sort of `items`, which overwrites `spare`. std::stable_sort would allocate that itself, without regard for
/// extended alignment, and in libstdc++ 12 through a call that Clang 19 warns users about.
template <class T, class Less>
void merge_sort_here(T* items, T* spare, std::size_t size, const Less& less) {
  if (size <= 12) {
    for (std::size_t i = 1; i < size; ++i) {
      const T inserted = items[i];
      std::size_t place = i;
      for (; place > 0 && less(inserted, items[place - 1]); --place) items[place] = items[place - 1];
      items[place] = inserted;
    }
    return;
  }
  const std::array<std::size_t, 5> cut{0, size / 4, size / 2, size / 2 + size / 4, size};
  for (std::size_t i = 0; i < 4; ++i) merge_sort_here(items + cut[i], spare, cut[i + 1] - cut[i], less);
  detail::merge(items, items + cut[1], items + cut[1], items + cut[2], spare, less);
  detail::merge(items + cut[2], items + cut[3], items + cut[3], items + size, spare + cut[2], less);
  detail::merge(spare, spare + cut[2], spare + cut[2], spare + size, items, less);
}

/// The number of pieces that a merge sort starts from: a few thousand keep a large machine even. It depends on the size
/// alone, so that even a comparator that is no strict weak order gives one result for any number of workers.
constexpr std::size_t merge_pieces(std::size_t size) noexcept {
  return std::bit_floor(
      std::max(std::clamp<std::size_t>(size / 1024, 1, 256), std::min<std::size_t>(size / 8192, 4096)));
}

/// A stable parallel sort of small records. Pieces are sorted, and then merged in rounds.
/// Each round is cut into as many tasks as there are pieces, so the last too uses all workers.
template <class T, class Less>
  requires is_record<T>
placed_array<T> merge_sort(placed_array<T> items, const Less& less, const run& owner) {
  const std::size_t size = items.size();
  const std::size_t pieces = merge_pieces(size);
  const auto start = [&](std::size_t piece) { return (size / pieces * piece) + (size % pieces * piece / pieces); };
  placed_array<T> merged(owner.allocate<T>(size), size);
  const auto note = [&](access kind, const T* first, const T* last) {
    owner.traffic().note(kind, first, static_cast<std::size_t>(last - first) * sizeof(T));
  };
  const auto near_piece_of = [&](const placed_array<T>& array) {
    return [&](std::size_t piece) {
      return home{.address = array.data() + std::midpoint(start(piece), start(piece + 1))};
    };
  };
  owner.for_each_task_near(pieces, near_piece_of(items), [&](std::size_t piece, std::size_t /*seat*/) {
    note(access::read, items.data() + start(piece), items.data() + start(piece + 1));
    if (std::is_sorted(items.data() + start(piece), items.data() + start(piece + 1), std::cref(less))) return;
    merge_sort_here(items.data() + start(piece), merged.data() + start(piece), start(piece + 1) - start(piece), less);
    note(access::write, items.data() + start(piece), items.data() + start(piece + 1));
  });

  std::size_t ordered = 1;
  while (ordered < pieces && !less(items[start(ordered)], items[start(ordered) - 1])) ++ordered;
  if (ordered == pieces) return items;

  std::vector<std::size_t> from_left(pieces);  // Of the output before the end of each piece.
  for (std::size_t width = 1; width < pieces; width *= 2, std::swap(items, merged)) {
    const auto first_of = [&](std::size_t piece) { return piece / (2 * width) * (2 * width); };
    const auto left_before = [&](std::size_t piece) { return piece == first_of(piece) ? 0 : from_left[piece - 1]; };
    owner.for_each_task(pieces, [&](std::size_t piece) {
      const std::size_t left = start(first_of(piece));
      const std::size_t right = start(first_of(piece) + width);
      from_left[piece] = taken_from_left(items.data() + left, right - left, items.data() + right,
                                         start(first_of(piece) + (2 * width)) - right, start(piece + 1) - left, less);
    });
    // A comparator that is no strict weak order can make the cuts cross, which would lose elements.
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      from_left[piece] =
          std::clamp(from_left[piece], left_before(piece), left_before(piece) + (start(piece + 1) - start(piece)));
    }
    owner.for_each_task_near(pieces, near_piece_of(merged), [&](std::size_t piece, std::size_t /*seat*/) {
      const std::size_t first = first_of(piece);
      const T* const left = items.data() + start(first);
      const T* const right = items.data() + start(first + width);
      const T* const right_from = right + (start(piece) - start(first) - left_before(piece));
      const T* const right_to = right + (start(piece + 1) - start(first) - from_left[piece]);
      detail::merge(left + left_before(piece), left + from_left[piece], right_from, right_to,
                    merged.data() + start(piece), less);
      note(access::read, left + left_before(piece), left + from_left[piece]);
      note(access::read, right_from, right_to);
      note(access::write, merged.data() + start(piece), merged.data() + start(piece + 1));
    });
  }
  return items;
}

}  // namespace numastream::detail
