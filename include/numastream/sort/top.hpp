#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "numastream/exec/run.hpp"
#include "numastream/pipeline/element.hpp"

namespace numastream::detail {

/// The first `count` elements of a stable sort, in memory for twice that many.
template <class E, class Less>
struct top_fold {
  using item = kept_t<E>;
  struct state {
    std::vector<item> items;  // Equal ones are in encounter order.
    bool pruned = false;      // Then the first `count` are sorted, and the last of them is the one to beat.
  };
  static constexpr bool exact = false;

  [[nodiscard]] static state start() { return {}; }

  NUMASTREAM_INLINE void add(state& best, typename E::reference candidate) const {
    if constexpr (std::same_as<typename E::value, item>) {
      offer(best, static_cast<typename E::reference>(candidate));
    } else {
      offer(best, item(static_cast<typename E::reference>(candidate)));
    }
  }
  void merge(state& earlier, state&& later) const {
    for (item& candidate : later.items) offer(earlier, std::move(candidate));
  }
  [[nodiscard]] std::vector<item> finish(state&& best, const run& /*owner*/) const {
    prune(best);
    return std::move(best.items);
  }

  template <class Candidate>
  NUMASTREAM_INLINE void offer(state& best, Candidate&& candidate) const {
    if (!best.pruned || less(std::as_const(candidate), std::as_const(best.items[count - 1]))) [[unlikely]] {
      keep(best, std::forward<Candidate>(candidate));
    }
  }

  template <class Candidate>
  [[gnu::noinline]] void keep(state& best, Candidate&& candidate) const {
    best.items.push_back(std::forward<Candidate>(candidate));
    if (best.items.size() >= (2 * count) + 16) prune(best);
  }

  void prune(state& best) const {
    std::stable_sort(best.items.begin(), best.items.end(), std::cref(less));
    best.pruned = best.items.size() >= count;
    if (best.pruned) best.items.erase(best.items.begin() + static_cast<std::ptrdiff_t>(count), best.items.end());
  }

  const Less& less;
  std::size_t count;
};

}  // namespace numastream::detail
