#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/exec/run.hpp"
#include "numastream/machine/placed_array.hpp"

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

/// A stable parallel sort of small, trivially copyable items. Pieces are sorted, and then merged in rounds.
/// Each round is cut into as many tasks as there are pieces, so the last too uses all workers.
template <class T, class Less>
  requires std::is_trivially_copyable_v<T>
placed_array<T> merge_sort(placed_array<T> items, const Less& less, const run& owner) {
  const std::size_t size = items.size();
  // Even a comparator that is no strict weak order gives one result, as the pieces depend on the size alone.
  const std::size_t pieces = std::bit_floor(std::clamp<std::size_t>(size / 1024, 1, 256));
  const auto start = [&](std::size_t piece) { return (size / pieces * piece) + (size % pieces * piece / pieces); };
  owner.for_each_task(pieces, [&](std::size_t piece) {
    std::stable_sort(items.data() + start(piece), items.data() + start(piece + 1), std::cref(less));
  });
  if (pieces == 1) return items;

  placed_array<T> merged(owner.allocate<T>(size), size);
  std::vector<std::size_t> from_left(pieces);  // Of the output before the end of each piece.
  for (std::size_t width = 1; width < pieces; width *= 2, std::swap(items, merged)) {
    const auto first_of = [&](std::size_t piece) { return piece / (2 * width) * (2 * width); };
    const auto left_before = [&](std::size_t piece) { return piece == first_of(piece) ? 0 : from_left[piece - 1]; };
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      // Each search goes on from the last, so the cuts never cross, whatever the comparator says.
      const std::size_t first = first_of(piece);
      const std::size_t left = start(first) + left_before(piece);
      const std::size_t right = start(first + width) + (start(piece) - left);
      from_left[piece] = left_before(piece) + taken_from_left(items.data() + left, start(first + width) - left,
                                                              items.data() + right, start(first + (2 * width)) - right,
                                                              start(piece + 1) - start(piece), less);
    }
    owner.for_each_task(pieces, [&](std::size_t piece) {
      const std::size_t first = first_of(piece);
      const T* const left = items.data() + start(first);
      const T* const right = items.data() + start(first + width);
      std::merge(left + left_before(piece), left + from_left[piece],
                 right + (start(piece) - start(first) - left_before(piece)),
                 right + (start(piece + 1) - start(first) - from_left[piece]), merged.data() + start(piece),
                 std::cref(less));
    });
  }
  return items;
}

}  // namespace numastream::detail
