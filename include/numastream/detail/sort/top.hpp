#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "numastream/detail/memory/heap_bytes.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/sort/threshold.hpp"
#include "numastream/detail/stages/map_batch.hpp"

// The first elements of a stable sort, in memory for a few times that many per worker.
namespace numastream::detail {

/// The last of the least `count` ordinals, and how many of those equal it.
struct cut_off {
  std::uint64_t ordinal;
  std::size_t ties;
};

/// Overwrites the ordinals.
cut_off select_ordinal(std::span<std::uint64_t> ordinals, std::size_t count);

/// Keeps candidates in encounter order, and now and then drops all but the best `count` of them.
/// A worker whose candidates outweigh its `allowance` hands them to `overflow`, and starts afresh.
template <class E, class Less>
struct top_selection {
  using item = kept_t<E>;
  using reference = typename E::reference;
  static constexpr bool numeric = ordinal_key<sort_key_t<Less, item>>;

  struct entry {
    item value;
    std::size_t block;
  };
  struct state {
    std::vector<entry> entries;
    threshold<item, Less> bound;
    std::size_t seat = 0;
    std::size_t block = 0;
    std::size_t weight = 0;
    std::size_t prune_at = 0;
    std::vector<std::uint64_t> scratch;
  };

  static std::size_t weight_of(const entry& kept) { return sizeof(entry) + detail::heap_bytes(kept.value); }

  void merge(state& best, state&& other) const {
    std::vector<entry> both;
    both.reserve(best.entries.size() + other.entries.size());
    auto next = best.entries.begin();
    for (entry& each : other.entries) {
      for (; next != best.entries.end() && next->block <= each.block; ++next) both.push_back(std::move(*next));
      both.push_back(std::move(each));
    }
    for (; next != best.entries.end(); ++next) both.push_back(std::move(*next));
    best.entries = std::move(both);
    best.bound = {};
    best.weight += other.weight;
    if (best.entries.size() > 3 * count) prune(best);
  }

  /// Runs a node that has been opened, and returns the best that did not overflow, still in encounter order.
  /// A new state keeps most of what it sees, so a worker's lasts across its blocks.
  template <node Node>
  std::vector<entry> select(Node& node, const extent& positions, const run& owner) const {
    struct worker {
      state current;
      state retired;
    };
    per_seat<worker> workers(owner);
    execute(node, owner, plan_for<Node>(owner, positions, block_order::joined), [&](const block& at) {
      state& best = workers[at.seat].current;
      // In an earlier block, as on another node, an element that ties with the threshold would beat it.
      if (at.index < best.block) {
        state& retired = workers[at.seat].retired;
        merge(retired, std::exchange(best, {}));
        if (retired.weight > allowance) overflow(std::exchange(retired, {}).entries, at.seat);
      }
      best.seat = at.seat;
      best.block = at.index;
      return for_each_piece<8 * longest_piece>(
          node, at, [&](std::size_t lo, std::size_t hi) { return offer_piece(best, node, at, lo, hi); });
    });
    std::vector<state*> found;
    for (std::size_t seat = 0; seat < workers.size(); ++seat) {
      for (state* each : {&workers[seat].current, &workers[seat].retired}) {
        if (!each->entries.empty()) found.push_back(each);
      }
    }
    for (std::size_t left = found.size(); left > 1; left -= left / 2) {
      owner.for_each_task(left / 2, [&](std::size_t i) { merge(*found[i], std::move(*found[left - 1 - i])); });
    }
    if (found.empty()) return {};
    if (found.front()->entries.size() > count) prune(*found.front());
    return std::move(found.front()->entries);
  }

  template <node Node>
  bool offer_piece(state& best, Node& node, const block& at, std::size_t lo, std::size_t hi) const {
    const auto offer_each = [&](std::size_t from, std::size_t to) {
      threshold<item, Less> bound = best.bound;
      return node.push(at, from, to, as_kind<sink_kind::straight>([&](reference candidate) NUMASTREAM_INLINE {
                         offer(best, bound, static_cast<reference>(candidate));
                         return true;
                       }));
    };
    if constexpr (numeric && offers_spans<Node> && std::same_as<typename E::value, item> && sizeof(item) <= 16) {
      for (; lo < hi; lo += group) {
        if (best.entries.size() >= count) lo += rejected(node.span_of(lo, hi), best.bound);
        offer_each(lo, std::min(lo + group, hi));
      }
      return true;
    } else {
      return offer_each(lo, hi);
    }
  }

  static constexpr std::size_t group = std::max<std::size_t>(512 / sizeof(item), 1);

  /// The number of elements in the leading groups of which none is admitted. It looks at a group without a branch.
  [[nodiscard]] std::size_t rejected(std::span<const item> items, const threshold<item, Less> bound) const {
    std::size_t passed = 0;
    const auto loop = [&passed, &order = less, bound, items](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
      for (; hi - lo >= group; lo += group) {
        const auto ahead = reinterpret_cast<std::uintptr_t>(&items[lo]) + 4096;
#pragma GCC unroll 8
        for (std::size_t line = 0; line < 512; line += 64) __builtin_prefetch(reinterpret_cast<void*>(ahead + line));
        std::uint64_t admitted = 0;
#pragma GCC unroll 4
        for (std::size_t i = 0; i < group; ++i) admitted += bound.beats(order, items[lo + i]) ? 1 : 0;
        if (admitted != 0) break;
      }
      passed = lo;
      return true;
    };
    call_vectorised<item>(loop, 0, items.size());
    return passed;
  }

  NUMASTREAM_INLINE void offer(state& best, threshold<item, Less>& bound, reference candidate) const {
    std::conditional_t<std::same_as<typename E::value, item>, reference, item> given(static_cast<reference>(candidate));
    if (bound.admits(less, given)) [[unlikely]] {
      best.entries.push_back({std::forward<decltype(given)>(given), best.block});
      best.weight += weight_of(best.entries.back());
      if (best.entries.size() >= best.prune_at || best.weight > allowance) {
        tighten(best);
        bound = best.bound;
      }
    }
  }

  [[gnu::noinline]] void tighten(state& best) const {
    const bool is_full = best.entries.size() >= count;
    best.prune_at = is_full ? (2 * count) + 128 : count;
    if (is_full) {
      best.entries.reserve(best.prune_at);  // So that the threshold stays in place.
      best.bound = {less, prune(best)};
    }
    // Any nearer to the allowance, it would be pruned for every few elements.
    if (best.weight <= (is_full ? allowance / 3 * 2 : allowance)) return;
    overflow(std::exchange(best.entries, {}), best.seat);
    best.bound = {};
    best.weight = 0;
    best.prune_at = count;
  }

  /// Leaves the best `count` entries, and returns the last of those in sorted order.
  const item& prune(state& best) const {
    std::vector<entry>& entries = best.entries;
    const std::size_t size = entries.size();
    best.scratch.resize(2 * size);
    const std::span<std::uint64_t> ordinals(best.scratch.data(), size);
    const std::span<std::uint64_t> spare(best.scratch.data() + size, size);
    cut_off last{.ordinal = 1, .ties = 1};
    if constexpr (numeric) {
      for (std::size_t i = 0; i < size; ++i) {
        spare[i] = ordinals[i] = ordinal_of(std::invoke(less.key, std::as_const(entries[i].value)), less.order);
      }
      last = select_ordinal(spare, count);
    } else {
      select_by_comparing(entries, spare);
      std::ranges::fill(ordinals, 2);
      for (std::size_t i = 0; i < count; ++i) ordinals[spare[i]] = i + 1 < count ? 0 : 1;
    }
    std::size_t kept = 0;
    std::size_t last_kept = 0;
    for (std::size_t i = 0; i < size; ++i) {
      spare[kept] = i;
      if (ordinals[i] == last.ordinal && last.ties > 0) {
        --last.ties;
        last_kept = kept++;
      }
      kept += ordinals[i] < last.ordinal ? 1 : 0;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (spare[i] != i) entries[i] = std::move(entries[spare[i]]);
    }
    entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(count), entries.end());
    best.weight = 0;
    for (const entry& each : entries) best.weight += weight_of(each);
    return entries[last_kept].value;
  }

  /// Puts the indices of the best `count` entries first, with the last in sorted order last.
  void select_by_comparing(const std::vector<entry>& entries, std::span<std::uint64_t> indices) const {
    // One comparison suffices, and makes even a comparator such as <= antisymmetric, which keeps the search in bounds.
    const auto before = [&order = less, first = entries.data()](std::uint64_t a, std::uint64_t b) {
      return a > b ? order(first[a].value, first[b].value) : a < b && !order(first[b].value, first[a].value);
    };
    for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = i;
    if (std::is_sorted(indices.begin(), indices.end(), before)) return;
    const auto last = indices.begin() + static_cast<std::ptrdiff_t>(count - 1);
    std::nth_element(indices.begin(), last, indices.end(), before);
  }

  const Less& less;
  std::size_t count;  ///< At least 1.
  std::size_t allowance;
  function_ref<void(std::vector<entry> candidates, std::size_t seat)> overflow;
};

}  // namespace numastream::detail
