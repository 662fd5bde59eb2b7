#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/collectors/collector.hpp"
#include "numastream/exec/merge_tree.hpp"
#include "numastream/exec/turnstile.hpp"
#include "numastream/pipeline/vectorise.hpp"

namespace numastream::detail {

/// The states of a fold in progress, and the three ways in which they come together: one per worker if order is free,
/// else one per block, merged in turn in an ordered run and in a fixed tree in any other.
template <fold Fold>
class fold_states {
  using state = state_of<Fold>;

 public:
  fold_states(const Fold& fold, const run& owner, const block_plan& plan, bool per_worker)
      : fold_(fold),
        per_worker_(per_worker),
        current_(owner),
        finished_(per_worker || plan.order() == block_order::in_order ? 0 : plan.count()),
        tree_(finished_.size()) {}

  state& begin(const block& at) {
    std::optional<state>& own = current_[at.seat];
    return own ? *own : own.emplace(fold_.start());
  }

  void end(const block& at, bool more) {
    if (per_worker_) return;
    std::optional<state>& own = current_[at.seat];
    if (!at.ordered) {
      if (more) merge_in_tree(at.index, std::move(*own));
    } else if (order_.wait(at)) {
      add_to_total(std::move(*own));
      more ? order_.pass(at) : order_.close_after(at);
    }
    own.reset();
  }

  state& total() {
    if (!finished_.empty()) return *finished_[0];
    for (std::size_t seat = 0; seat < current_.size(); ++seat) {
      if (current_[seat]) add_to_total(std::move(*current_[seat]));
    }
    return *total_;
  }

 private:
  // There is a slot for every block, though few are filled at a time, so large states go on the heap.
  static constexpr bool boxed = sizeof(state) > 256;

  void merge_in_tree(std::size_t index, state&& done) {
    if constexpr (boxed) {
      finished_[index] = std::make_unique<state>(std::move(done));
    } else {
      finished_[index].emplace(std::move(done));
    }
    tree_.arrive(index, [this](std::size_t left, std::size_t right) {
      fold_.merge(*finished_[left], std::move(*finished_[right]));
      finished_[right].reset();
    });
  }

  void add_to_total(state&& done) {
    if (total_) {
      fold_.merge(*total_, std::move(done));
    } else {
      total_.emplace(std::move(done));
    }
  }

  const Fold& fold_;
  bool per_worker_;
  per_seat<std::optional<state>> current_;
  std::vector<std::conditional_t<boxed, std::unique_ptr<state>, std::optional<state>>> finished_;
  merge_tree tree_;
  turnstile order_;
  std::optional<state> total_;
};

/// A fold may have a tally: a narrower state for one step. Unless it can take any number of elements, a step must be
/// known to have no more of them than positions.
template <class Fold, class Node>
concept tallies = !Node::shape.sequenced && requires(const Fold& fold) { fold.start_tally(); } &&
                  (Node::shape.at_most_one || Fold::tally_is_unbounded);

template <node Node, fold Fold>
bool fold_block(Node& node, const Fold& fold, const block& at, state_of<Fold>& state) {
  // A sum of vectors gets through the usual piece in under 100 ns.
  return for_each_vectorised_piece<(tallies<Fold, Node> ? 8 : 1) * longest_piece>(
      node, at, [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
        const auto adding_to = [&](auto& target) NUMASTREAM_INLINE {
          return [&](reference_of<Node> item) NUMASTREAM_INLINE {
            fold.add(target, static_cast<reference_of<Node>>(item));
            return true;
          };
        };
        // A local stays in registers, while `state` might alias the input.
        if constexpr (tallies<Fold, Node>) {
          auto tally = fold.start_tally();
          const bool more = node.push(at, lo, hi, as_kind<sink_kind::vector>(adding_to(tally)));
          fold.merge(state, tally);
          return more;
        } else if constexpr (!Node::shape.needs_own_blocks() &&
                             requires { fold.add_to_value(*state, std::declval<reference_of<Node>>()); }) {
          // The state is empty until the first element, and after that the loop need not ask.
          for (; !state && lo < hi; ++lo) {
            if (!node.push(at, lo, lo + 1, adding_to(state))) return false;
          }
          if (lo == hi) return true;
          auto local = *state;
          const bool more = node.push(at, lo, hi, [&](reference_of<Node> item) NUMASTREAM_INLINE {
            fold.add_to_value(local, static_cast<reference_of<Node>>(item));
            return true;
          });
          *state = local;
          return more;
        } else if constexpr (std::is_trivially_copyable_v<state_of<Fold>> && std::copyable<state_of<Fold>> &&
                             sizeof state <= 64) {
          state_of<Fold> local = state;
          const bool more = node.push(at, lo, hi, adding_to(local));
          state = local;
          return more;
        } else {
          return node.push(at, lo, hi, adding_to(state));
        }
      });
}

/// Opens a node, and a fold for it.
template <node Node, fold Fold>
extent open_for(Node& node, const Fold& fold, const run& owner) {
  open_fold(fold, owner);
  extent positions = node.open(owner);
  if (!needs_order<Node>(positions)) {
    positions.smallest_block =
        std::max(positions.smallest_block, std::bit_floor(smallest_block_for(fold, positions.size, owner)));
  }
  return positions;
}

template <node Node, fold Fold>
result_of<Fold> collect(Node& node, const Fold& fold, const run& owner) {
  const extent positions = open_for(node, fold, owner);
  const bool per_worker = Fold::exact || owner.settings().unordered;
  const block_order unordered = per_worker ? block_order::joined : block_order::any;
  const block_plan plan = owner.plan(positions, needs_order<Node>(positions) ? block_order::in_order : unordered);
  fold_states<Fold> states(fold, owner, plan, per_worker);
  execute(node, owner, plan, [&](const block& at) {
    const bool more = fold_block(node, fold, at, states.begin(at));
    states.end(at, more);
    return more;
  });
  return fold.finish(std::move(states.total()), owner);
}

/// `for_each` is the fold without a state.
template <class E, class Action>
struct for_each_fold {
  struct nothing {};
  static constexpr bool exact = true;

  [[nodiscard]] static nothing start() noexcept { return {}; }
  NUMASTREAM_INLINE void add(nothing /*state*/, typename E::reference item) const {
    static_cast<void>(detail::call(action, static_cast<typename E::reference>(item)));
  }
  static void merge(nothing /*earlier*/, nothing /*later*/) noexcept {}
  static void finish(nothing /*state*/, const run& /*owner*/) noexcept {}

  Action action;
};

}  // namespace numastream::detail
