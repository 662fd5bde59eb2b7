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

template <class T, class Less>
class top_selection {
 public:
  struct entry {
    T value;
    std::size_t block;
    std::size_t arrival;
  };

  top_selection(const Less& less, std::size_t count, const run& owner)
      : less_(less), count_(std::max<std::size_t>(count, 1)), owner_(owner), lanes_(owner) {}

  /// Runs a node that has been opened.
  template <node Node>
  std::vector<entry> select(Node& node, const extent& positions) {
    const block_order order = needs_order<Node>(positions) ? block_order::in_order : block_order::joined;
    execute(node, owner_, owner_.plan(positions, order), [&](const block& at) {
      lane& own = lanes_[at.seat];
      // In an earlier block, as on another node, an element that ties with the threshold would beat it.
      if (at.index < own.block) retire(own, own.retired);
      own.block = at.index;
      return for_each_piece<4 * longest_piece>(
          node, at, [&](std::size_t lo, std::size_t hi) { return offer(own, node, at, lo, hi); });
    });
    std::vector<entry> best;
    for (std::size_t seat = 0; seat < lanes_.size(); ++seat) {
      retire(lanes_[seat], best);
      lanes_[seat].entries = std::move(lanes_[seat].retired);
      retire(lanes_[seat], best);
    }
    std::sort(best.begin(), best.end(), stable_order());
    return best;
  }

 private:
  struct lane {
    std::vector<entry> entries;
    std::vector<entry> retired;
    screen<T, Less> gate;
    std::size_t block = 0;
    std::size_t arrivals = 0;
  };

  template <node Node>
  bool offer(lane& own, Node& node, const block& at, std::size_t lo, std::size_t hi) const {
    using reference = reference_of<Node>;
    screen<T, Less> gate = own.gate;
    const Less& less = less_;
    const auto consider = [&]<class Item>(Item&& item) NUMASTREAM_INLINE {
      if (gate.admits(less, item)) [[unlikely]] {
        keep(own, std::forward<Item>(item));
        gate = own.gate;
      }
      return true;
    };
    return node.push(at, lo, hi, as_kind<sink_kind::straight>([&](reference item) NUMASTREAM_INLINE {
                       if constexpr (std::same_as<value_of<Node>, T>) {
                         return consider(static_cast<reference>(item));
                       } else {
                         return consider(T(static_cast<reference>(item)));
                       }
                     }));
  }

  template <class Item>
  [[gnu::noinline]] void keep(lane& own, Item&& item) const {
    own.entries.push_back({std::forward<Item>(item), own.block, own.arrivals++});
    const std::size_t capacity = (2 * count_) + 16;
    if (own.entries.size() < capacity) return;
    prune(own.entries);
    own.gate = {less_, own.entries.back().value};  // The vector has grown for the last time, so this stays in place.
  }

  void retire(lane& own, std::vector<entry>& into) const {
    own.gate = {};
    for (entry& each : own.entries) into.push_back(std::move(each));
    own.entries.clear();
    prune(into);
  }

  void prune(std::vector<entry>& entries) const {
    if (entries.size() <= count_) return;
    const auto end = entries.begin() + static_cast<std::ptrdiff_t>(count_);
    std::nth_element(entries.begin(), end - 1, entries.end(), stable_order());
    entries.erase(end, entries.end());
  }

  // One comparison suffices, and makes even a comparator such as <= antisymmetric, which keeps std::sort in bounds.
  [[nodiscard]] auto stable_order() const {
    return [this](const entry& a, const entry& b) {
      const auto order = std::pair(a.block, a.arrival) <=> std::pair(b.block, b.arrival);
      return order > 0 ? less_(a.value, b.value) : order < 0 && !less_(b.value, a.value);
    };
  }

  const Less& less_;
  std::size_t count_;
  const run& owner_;
  per_seat<lane> lanes_;
};

}  // namespace numastream::detail
