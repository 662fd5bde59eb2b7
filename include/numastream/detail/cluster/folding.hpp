#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/terminals/collect.hpp"

namespace numastream::detail {

/// Which neighbouring states may be merged, so that every merge is one that a single process would make.
enum class merging : std::uint8_t {
  freely,         ///< Any, so each worker keeps one.
  adjacent,       ///< Any two that touch, for a fold whose result does not depend on the cuts.
  in_tree,        ///< Siblings in the tree over all blocks.
  left_to_right,  ///< Only into the state that begins the stream.
  never,
};

/// The states of adjacent runs of blocks, in encounter order, merged as far as is allowed yet.
template <fold Fold>
class forest {
 public:
  struct tree {
    interval blocks;
    state_of<Fold> state;
  };

  forest(const Fold& fold, merging rule, std::size_t all_blocks) : fold_(fold), rule_(rule), all_blocks_(all_blocks) {}

  void add(interval blocks, state_of<Fold>&& state) {
    trees.push_back(std::make_unique<tree>(tree{blocks, std::move(state)}));
    for (; trees.size() > 1; trees.pop_back()) {
      tree& left = *trees[trees.size() - 2];
      tree& right = *trees.back();
      if (!may_merge(left.blocks, right.blocks)) break;
      fold_.merge(left.state, std::move(right.state));
      left.blocks.hi = right.blocks.hi;
    }
  }

  /// Folds this rank's blocks of the round, and adds their states.
  template <node Node>
  void add_round(Node& node, rounds& round, const shared_states<Fold, true>* shared = nullptr) {
    const interval own = round.blocks();
    const bool per_worker = rule_ == merging::freely;
    std::vector<std::unique_ptr<state_of<Fold>>> slots(per_worker ? round.owner().seats() : own.size());
    merge_tree pairs(rule_ == merging::in_tree ? all_blocks_ : 0);
    execute_round(node, round, [&](const block& at) {
      std::unique_ptr<state_of<Fold>>& slot = slots[per_worker ? at.seat : at.index - own.lo];
      // Growing on the worker's stack keeps small states off each other's cache lines.
      state_of<Fold> state = slot ? std::move(*slot) : fold_.start();
      if (shared != nullptr) shared->begin_block(state, at);
      const bool more = fold_block(node, fold_, at, state);
      if (shared != nullptr) shared->end_block(state);
      if constexpr (std::is_trivially_copyable_v<state_of<Fold>> && std::copyable<state_of<Fold>>) {
        if (!slot) slot = std::make_unique<state_of<Fold>>(state);
        *slot = state;
      } else {
        slot = std::make_unique<state_of<Fold>>(std::move(state));
      }
      if (more) {
        pairs.arrive(at.index, [&](std::size_t left, std::size_t right) {
          fold_.merge(*slots[left - own.lo], std::move(*slots[right - own.lo]));
          slots[right - own.lo].reset();
        });
      }
      return more;
    });
    if (!per_worker) slots.resize(round.blocks().size());
    for (std::size_t first = 0, next = 1; first < slots.size(); first = next++) {
      while (next < slots.size() && !slots[next]) ++next;
      if (slots[first]) add({own.lo + first, own.lo + next}, std::move(*std::exchange(slots[first], nullptr)));
    }
  }

  std::vector<std::unique_ptr<tree>> trees;

 private:
  [[nodiscard]] bool may_merge(interval left, interval right) const noexcept {
    if (rule_ == merging::left_to_right) return left.lo == 0;
    if (rule_ != merging::in_tree) return rule_ != merging::never;
    return left.lo % (2 * left.size()) == 0 && (right.size() == left.size() || right.hi == all_blocks_);
  }

  const Fold& fold_;
  merging rule_;
  std::size_t all_blocks_;
};

}  // namespace numastream::detail
