#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include "numastream/exec/run.hpp"
#include "numastream/pipeline/element.hpp"

namespace numastream::detail {

/// The first `count` elements of a stable sort, in memory for twice that many.
template <class E, class Less>
struct top_fold {
  using item = kept_t<E>;
  struct entry {
    item value;
    std::size_t arrival;  // It breaks ties.
  };
  struct state {
    std::vector<entry> entries;
    std::size_t arrivals = 0;
    const item* to_beat = nullptr;  // Set once `count` are known.
  };
  static constexpr bool exact = false;

  // A new state keeps most of what it sees. The cuts cannot change the result, so they may depend on the workers.
  static std::size_t smallest_block(std::size_t size, const run& owner) { return size / (4 * owner.seats()); }

  [[nodiscard]] static state start() { return {}; }

  NUMASTREAM_INLINE void add(state& best, typename E::reference candidate) const {
    if constexpr (std::same_as<typename E::value, item>) {
      if (may_win(best, candidate)) [[unlikely]]
        keep(best, static_cast<typename E::reference>(candidate), best.arrivals++);
    } else {
      item owned(static_cast<typename E::reference>(candidate));
      if (may_win(best, owned)) keep(best, std::move(owned), best.arrivals++);
    }
  }
  void merge(state& earlier, state&& later) const {
    for (entry& each : later.entries)
      earlier.entries.push_back({std::move(each.value), earlier.arrivals + each.arrival});
    earlier.arrivals += later.arrivals;
    prune(earlier);
  }
  [[nodiscard]] std::vector<entry> finish(state&& best, const run& /*owner*/) const {
    prune(best);
    std::sort(best.entries.begin(), best.entries.end(), stable_order());
    return std::move(best.entries);
  }

  [[nodiscard]] NUMASTREAM_INLINE bool may_win(const state& best, const item& candidate) const {
    return best.to_beat == nullptr || less(candidate, *best.to_beat);
  }

  template <class Candidate>
  [[gnu::noinline]] void keep(state& best, Candidate&& candidate, std::size_t arrival) const {
    best.entries.push_back({std::forward<Candidate>(candidate), arrival});
    if (best.entries.size() >= capacity()) prune(best);
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return (2 * count) + 16; }

  void prune(state& best) const {
    if (best.entries.size() < count) return;
    const auto end = best.entries.begin() + static_cast<std::ptrdiff_t>(count);
    std::nth_element(best.entries.begin(), end - 1, best.entries.end(), stable_order());
    best.entries.erase(end, best.entries.end());
    best.entries.reserve(capacity());  // So that the pointer stays good.
    best.to_beat = &best.entries.back().value;
  }

  // One comparison suffices, and makes even a comparator such as <= antisymmetric, which keeps std::sort in bounds.
  [[nodiscard]] auto stable_order() const {
    return [this](const entry& a, const entry& b) {
      return a.arrival > b.arrival ? less(a.value, b.value) : a.arrival < b.arrival && !less(b.value, a.value);
    };
  }

  const Less& less;
  std::size_t count;
};

}  // namespace numastream::detail
