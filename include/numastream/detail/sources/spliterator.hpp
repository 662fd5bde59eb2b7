#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/spliterator.hpp"

namespace numastream::detail {

/// Its positions are the leaves that splitting gives.
template <spliterator S>
struct spliterator_node : source {
  using value = typename S::value_type;
  using output = element<value&&, views_into_unknown<value>>;
  static constexpr detail::shape shape{.one_each = false, .at_most_one = false, .is_finite = false};

  /// The largest is split first, and among equals the oldest, so that useless estimates still split evenly.
  extent open(const run& owner) {
    paces = per_seat<pace>(owner);
    const std::size_t estimate = root->estimate_size();
    // One of unknown size may be giving away ever larger batches that it has read into memory.
    const std::size_t wanted = estimate == endless ? 64 : std::clamp<std::size_t>(estimate / 16384, 256, 16384);
    struct candidate {
      std::size_t estimate;
      std::size_t age;
      typename std::list<S>::iterator leaf;
      bool operator<(const candidate& other) const {
        return std::pair(estimate, other.age) < std::pair(other.estimate, age);
      }
    };
    std::list<S> parts;
    std::vector<candidate> heap;
    std::size_t age = 0;
    const auto offer = [&](typename std::list<S>::iterator leaf) {
      heap.push_back({static_cast<std::size_t>(leaf->estimate_size()), age++, leaf});
      std::push_heap(heap.begin(), heap.end());
    };
    offer(parts.insert(parts.end(), std::move(*root)));
    while (!heap.empty() && parts.size() < wanted) {
      std::pop_heap(heap.begin(), heap.end());
      const auto leaf = heap.back().leaf;
      heap.pop_back();
      if (std::optional<S> prefix = leaf->try_split()) {
        offer(parts.insert(leaf, std::move(*prefix)));
        offer(leaf);
      }
    }
    leaves = std::make_shared<std::vector<padded>>();
    leaves->reserve(parts.size());
    for (S& part : parts) leaves->emplace_back(std::move(part));
    return {.size = leaves->size(), .largest_block = 1};
  }

  [[nodiscard]] home home_of(std::size_t position) const {
    S& leaf = (*leaves)[position].leaf;
    if constexpr (requires { static_cast<const void*>(leaf.home()); }) {
      return {.address = leaf.home()};
    } else if constexpr (requires { leaf.home(); }) {
      return {.node = std::optional<int>(leaf.home()).value_or(no_node)};
    } else {
      return {};
    }
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    bool open = true;
    std::size_t count = 0;
    pace& own = paces[at.seat];
    own.pause();
    // A power of two, and as many elements as may pass between two looks for a failure.
    std::size_t interval = std::bit_floor(std::min(own.next_step(), longest_piece));
    auto action = [&]<class T>(T&& item) {
      if (!open) return;
      if constexpr (std::same_as<T, value>) {
        open = sink(std::forward<T>(item));
      } else {
        open = sink(static_cast<value>(std::forward<T>(item)));
      }
      if ((++count & (interval - 1)) != 0) [[likely]]
        return;
      own.spend(interval);
      interval = std::bit_floor(std::min(own.next_step(), longest_piece));
      open = open && may_go_on(at, count);
    };
    for (; open && lo < hi; ++lo) {
      S& leaf = (*leaves)[lo].leaf;
      if constexpr (requires { leaf.for_each_remaining(action); }) {
        // That loop cannot be stopped, so it does not suit a run that may be cut short.
        if (!at.ordered) {
          leaf.for_each_remaining(action);
          continue;
        }
      }
      while (open && leaf.try_advance(action)) {
      }
    }
    // A home is what the spliterator intends, not what the kernel did.
    if (at.meter != nullptr)
      at.traffic().note_unknown(access::read, "a spliterator does not show where its elements lie",
                                count * sizeof(value));
    return open;
  }

  struct alignas(64) alignas(S) padded {
    explicit padded(S&& part) : leaf(std::move(part)) {}
    S leaf;
  };

  std::optional<S> root;
  std::shared_ptr<std::vector<padded>> leaves{};
  per_seat<pace> paces{};  // In elements, while the block's own is in leaves.
};

}  // namespace numastream::detail
