#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "numastream/pipeline/node.hpp"
#include "numastream/sort/sort.hpp"

// The first elements of a stable sort, in memory for a few times that many per worker.
namespace numastream::detail {

/// Turns away the elements that do not come before a threshold. Without one it admits all.
/// It is copied into the loop, where a numeric threshold stays in a register.
template <class T, class Less>
struct screen {
  screen() = default;
  screen(const Less& /*less*/, const T& threshold) : bar(std::addressof(threshold)) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return bar == nullptr || less(item, *bar);
  }

  const T* bar = nullptr;
};

template <class T, class Less>
  requires ordinal_key<sort_key_t<Less, T>> && std::integral<sort_key_t<Less, T>>
struct screen<T, Less> {
  screen() = default;
  screen(const Less& less, const T& threshold)
      : mask(ordinal_mask<sort_key_t<Less, T>>(less.order)),
        bar(ordinal_of(std::invoke(less.key, threshold), less.order)),
        open(false) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return (static_cast<std::uint64_t>(+std::invoke(less.key, item)) ^ mask) < bar || open;
  }

  std::uint64_t mask = 0;
  std::uint64_t bar = 0;
  bool open = true;
};

/// It admits NaN too, which only costs time.
template <class T, class Less>
  requires std::floating_point<sort_key_t<Less, T>>
struct screen<T, Less> {
  using key = sort_key_t<Less, T>;

  screen() = default;
  screen(const Less& less, const T& threshold)
      : sign(less.order == ascending ? 1 : -1), bar(sign * std::invoke(less.key, threshold)) {}

  [[nodiscard]] NUMASTREAM_INLINE bool admits(const Less& less, const T& item) const {
    return !(sign * std::invoke(less.key, item) >= bar);
  }

  key sign = 1;
  key bar = std::numeric_limits<key>::quiet_NaN();
};

template <class E, class Less>
struct top_fold {
  using item = kept_t<E>;
  using reference = typename E::reference;
  struct entry {
    item value;
    std::size_t block;
    std::size_t arrival;
  };
  struct state {
    std::vector<entry> entries;
    screen<item, Less> gate;
    std::size_t block = 0;
    std::size_t arrivals = 0;
  };
  static constexpr bool exact = false;

  [[nodiscard]] static state start() { return {}; }

  NUMASTREAM_INLINE void add(state& best, reference candidate) const {
    offer(best, best.gate, static_cast<reference>(candidate));
  }
  void merge(state& earlier, state&& later) const {
    earlier.gate = {};
    for (entry& each : later.entries) {
      earlier.entries.push_back({std::move(each.value), each.block, earlier.arrivals + each.arrival});
    }
    earlier.arrivals += later.arrivals;
    prune(earlier.entries);
  }
  [[nodiscard]] std::vector<entry> finish(state&& best, const run& /*owner*/) const {
    prune(best.entries);
    std::sort(best.entries.begin(), best.entries.end(), stable_order());
    return std::move(best.entries);
  }

  /// Runs a node that has been opened. A new state keeps most of what it sees, so a worker's lasts across its blocks.
  template <node Node>
  std::vector<entry> select(Node& node, const extent& positions, const run& owner) const {
    struct lane {
      state current;
      state retired;
    };
    per_seat<lane> lanes(owner);
    const block_order order = needs_order<Node>(positions) ? block_order::in_order : block_order::joined;
    execute(node, owner, owner.plan(positions, order), [&](const block& at) {
      state& best = lanes[at.seat].current;
      // In an earlier block, as on another node, an element that ties with the threshold would beat it.
      if (at.index < best.block) merge(lanes[at.seat].retired, std::exchange(best, {}));
      best.block = at.index;
      return for_each_piece<4 * longest_piece>(node, at, [&](std::size_t lo, std::size_t hi) {
        screen<item, Less> gate = best.gate;
        return node.push(at, lo, hi, as_kind<sink_kind::straight>([&](reference candidate) NUMASTREAM_INLINE {
                           offer(best, gate, static_cast<reference>(candidate));
                           return true;
                         }));
      });
    });
    state all;
    for (std::size_t seat = 0; seat < lanes.size(); ++seat) {
      merge(all, std::move(lanes[seat].current));
      merge(all, std::move(lanes[seat].retired));
    }
    return finish(std::move(all), owner);
  }

  NUMASTREAM_INLINE void offer(state& best, screen<item, Less>& gate, reference candidate) const {
    std::conditional_t<std::same_as<typename E::value, item>, reference, item> given(static_cast<reference>(candidate));
    if (gate.admits(less, given)) [[unlikely]] {
      keep(best, std::forward<decltype(given)>(given));
      gate = best.gate;
    }
  }

  template <class Candidate>
  [[gnu::noinline]] void keep(state& best, Candidate&& candidate) const {
    best.entries.push_back({std::forward<Candidate>(candidate), best.block, best.arrivals++});
    if (best.entries.size() < (2 * count) + 16) return;
    prune(best.entries);
    best.gate = {less, best.entries.back().value};  // The vector has grown for the last time, so this stays in place.
  }

  void prune(std::vector<entry>& entries) const {
    if (entries.size() <= count) return;
    const auto end = entries.begin() + static_cast<std::ptrdiff_t>(count);
    std::nth_element(entries.begin(), end - 1, entries.end(), stable_order());
    entries.erase(end, entries.end());
  }

  // One comparison suffices, and makes even a comparator such as <= antisymmetric, which keeps std::sort in bounds.
  [[nodiscard]] auto stable_order() const {
    return [this](const entry& a, const entry& b) {
      const auto order = std::pair(a.block, a.arrival) <=> std::pair(b.block, b.arrival);
      return order > 0 ? less(a.value, b.value) : order < 0 && !less(b.value, a.value);
    };
  }

  const Less& less;
  std::size_t count;  ///< At least 1.
};

}  // namespace numastream::detail
