#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/collectors/shared_states.hpp"
#include "numastream/detail/pipeline/vectorise.hpp"
#include "numastream/detail/terminals/fold_states.hpp"

namespace numastream::detail {

/// A fold may have a tally: a narrower state for one step. Unless it can take any number of elements, a step must be
/// known to have no more of them than positions.
template <class Fold, bool AtMostOne>
concept tallies = requires(const Fold& fold) { fold.start_tally(); } && (AtMostOne || Fold::tally_is_unbounded);

template <class Reference, fold Fold, class State>
NUMASTREAM_INLINE inline auto adding_to(const Fold& fold, State& state) {
  return [&](Reference item) NUMASTREAM_INLINE {
    fold.add(state, static_cast<Reference>(item));
    return true;
  };
}

/// Folds what `loop(sink, lo, hi)` yields, which is a piece of the given shape. It does so in a local where it can,
/// which stays in registers, while `state` might alias the input.
template <class Reference, shape Shape, fold Fold, class Loop>
NUMASTREAM_INLINE inline bool fold_piece(const Fold& fold, state_of<Fold>& state, std::size_t lo, std::size_t hi,
                                         const Loop& loop) {
  if constexpr (has_adder<Fold>) {
    return fold.with_adder(
        state, [&](const auto& adder) NUMASTREAM_INLINE { return loop(adding_to<Reference>(fold, adder), lo, hi); });
  } else if constexpr (tallies<Fold, Shape.at_most_one>) {
    auto tally = fold.start_tally();
    const bool more = loop(as_kind<sink_kind::vector>(adding_to<Reference>(fold, tally)), lo, hi);
    fold.merge(state, std::move(tally));  // NOLINT(performance-move-const-arg): it may be a state.
    return more;
  } else if constexpr (tallies<Fold, true> && std::is_trivially_copyable_v<state_of<Fold>>) {
    // A step may yield more than a tally can take, so there is one for each burst, such as a part of an inner stream.
    state_of<Fold> local = state;
    const auto fold_burst = [&](std::size_t from, std::size_t to, const auto& burst) NUMASTREAM_INLINE {
      return fold_piece<Reference, shape{}>(fold, local, from, to, burst);
    };
    const bool more =
        loop(with_bursts(as_kind<sink_kind::vector>(adding_to<Reference>(fold, local)), fold_burst), lo, hi);
    state = local;
    return more;
  } else if constexpr (!Shape.needs_own_blocks() &&
                       requires { fold.add_to_value(*state, std::declval<Reference>()); }) {
    // The state is empty until the first element, and after that the loop need not ask.
    for (; !state && lo < hi; ++lo) {
      if (!loop(adding_to<Reference>(fold, state), lo, lo + 1)) return false;
    }
    if (lo == hi) return true;
    auto local = *state;
    const auto add = [&](Reference item) NUMASTREAM_INLINE {
      fold.add_to_value(local, static_cast<Reference>(item));
      return true;
    };
    const bool more = loop(add, lo, hi);
    *state = local;
    return more;
  } else if constexpr (std::is_trivially_copyable_v<state_of<Fold>> && std::copyable<state_of<Fold>> &&
                       sizeof state <= 64) {
    state_of<Fold> local = state;
    const bool more = loop(adding_to<Reference>(fold, local), lo, hi);
    state = local;
    return more;
  } else {
    return loop(adding_to<Reference>(fold, state), lo, hi);
  }
}

template <node Node, fold Fold>
bool fold_block(Node& node, const Fold& fold, const block& at, state_of<Fold>& state) {
  using reference = reference_of<Node>;
  if constexpr (!Node::shape.sequenced) {
    const auto push = [&](auto&& sink, std::size_t lo, std::size_t hi)
                          NUMASTREAM_INLINE { return node.push(at, lo, hi, sink); };
    // A sum of vectors gets through the usual piece in under 100 ns.
    return for_each_vectorised_piece<(tallies<Fold, Node::shape.at_most_one> ? 8 : 1) * longest_piece>(
        node, at, [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
          return fold_piece<reference, Node::shape>(fold, state, lo, hi, push);
        });
  } else if constexpr (std::is_trivially_copyable_v<state_of<Fold>> || has_adder<Fold>) {
    const auto fold_burst = [&](std::size_t first, std::size_t last, const auto& loop) {
      const auto piece = [&](std::size_t lo, std::size_t hi)
                             NUMASTREAM_INLINE { return fold_piece<reference, shape{}>(fold, state, lo, hi, loop); };
      return call_vectorised<value_of<Node>>(piece, first, last);
    };
    return push_block(node, at, with_bursts(adding_to<reference>(fold, state), fold_burst));
  } else {
    return push_block(node, at, adding_to<reference>(fold, state));
  }
}

/// Opens a node for a fold.
template <node Node, fold Fold>
extent open_for(Node& node, const Fold& fold, const run& owner) {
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
  const block_plan plan = plan_for<Node>(owner, positions, per_worker ? block_order::joined : block_order::any);
  constexpr bool across_ranks = Node::shape.across_ranks;
  fold_states<Fold, across_ranks> states(fold, owner, plan, per_worker);
  const shared_states<Fold, across_ranks> shared(fold, Node::shape.at_most_one ? plan.size() : endless, owner);
  const auto fold_one = [&](const block& at) {
    state_of<Fold>& own = states.begin(at);
    shared.begin_block(own, at);
    const bool more = fold_block(node, fold, at, own);
    shared.end_block(own);
    states.end(at, more);
    return more;
  };
  if constexpr (shares_state<Fold> || across_ranks) {
    const auto end_round = [&](rounds& round) {
      shared.end_round(round);
      if constexpr (across_ranks) states.end_round(round);
    };
    execute(node, owner, plan, fold_one, [&] { return shared.round_size(); }, end_round);
  } else {
    execute(node, owner, plan, fold_one);
  }
  if constexpr (across_ranks) states.merge_ranks(*owner.ranks());
  state_of<Fold>& total = states.total();
  shared.attach(total);
  return fold.finish(std::move(total), owner);
}

/// `for_each` is the fold without a state.
template <class E, class Action>
struct for_each_fold {
  struct nothing {};
  static constexpr bool exact = true;

  [[nodiscard]] static nothing start() noexcept { return {}; }
  NUMASTREAM_INLINE void add(nothing /*state*/, typename E::reference item) const {
    detail::act_on<E>(action, static_cast<typename E::reference>(item));
  }
  static void merge(nothing /*earlier*/, nothing /*later*/) noexcept {}
  static void finish(nothing /*state*/, const run& /*owner*/) noexcept {}

  Action action;
};

}  // namespace numastream::detail
