#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/room_watch.hpp"
#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {

/// The values that were packed into chunks, as a source. A position is a value if all have one size, and else a chunk.
template <class T>
struct unpacking_node : source {
  static constexpr bool fixed_size = encoding_of<T>() == encoding::raw;
  using output = element<T&&>;
  static constexpr detail::shape shape{.one_each = fixed_size, .at_most_one = fixed_size};

  extent open(const run& /*owner*/) {
    if constexpr (!fixed_size) return {.size = chunks.size()};
    starts.assign(1, 0);
    for (const chunk each : chunks) starts.push_back(starts.back() + (each.size() / sizeof(T)));
    return {.size = starts.back()};
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) const {
    while (lo < hi) {
      chunk in;
      if constexpr (fixed_size) {
        const auto index = static_cast<std::size_t>(std::ranges::upper_bound(starts, lo) - starts.begin()) - 1;
        const std::size_t count = std::min(hi, starts[index + 1]) - lo;
        in = chunks[index].subspan((lo - starts[index]) * sizeof(T), count * sizeof(T));
        lo += count;
      } else {
        in = chunks[lo++];
      }
      while (!in.empty()) {
        if (!sink(unpack<T>(in))) return false;
      }
    }
    return true;
  }

  chunk_list chunks;
  std::vector<std::size_t> starts{};
};

/// The base of the folds whose states are never merged: each block's is handed on as it is.
template <class State>
struct per_block_fold {
  static constexpr bool exact = false;

  [[nodiscard]] static State start() { return {}; }
  static void merge(State& /*earlier*/, State&& /*later*/) noexcept {}
  static State finish(State&& own, const run& /*owner*/) noexcept { return std::move(own); }
};

/// Turns each block into bytes, by `encode(out, element)`.
template <class E, class Encode>
struct encoding_fold : per_block_fold<bytes> {
  NUMASTREAM_INLINE void add(bytes& out, typename E::reference item) const {
    const std::size_t room = out.capacity();
    encode(out, static_cast<typename E::reference>(item));
    if (out.capacity() != room) note_kept(out.capacity() - room);
  }

  Encode encode;
};

}  // namespace numastream::detail
