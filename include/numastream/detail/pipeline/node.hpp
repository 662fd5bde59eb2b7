#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/pipeline/element.hpp"
#include "numastream/detail/pipeline/sinks.hpp"
#include "numastream/detail/schedule/rounds.hpp"

namespace numastream::detail {

/// How a node's positions relate to its elements.
struct shape {
  bool one_each = true;       ///< Position `i` yields element `i`, until the stream ends.
  bool at_most_one = true;    ///< No position yields more than one element.
  bool is_finite = true;      ///< No position can yield elements for ever, as an endless inner stream does.
  bool sequenced = false;     ///< It must get every block, whole and in order.
  bool reads_block = false;   ///< It looks at the block's own bounds, and may turn out to end early, as a pipe does.
  bool is_watched = false;    ///< A `peek` sees when its elements are read.
  bool needs_rounds = false;  ///< It, or a node that it pushes, has `round_size` and `settle`.
  bool across_ranks = false;  ///< Each rank pushes only some of its blocks.

  [[nodiscard]] constexpr bool indexed() const { return one_each && !sequenced; }
  /// True if it cannot be given a part of somebody else's block, because it counts blocks or finds its own end.
  [[nodiscard]] constexpr bool needs_own_blocks() const { return sequenced || reads_block; }
  [[nodiscard]] constexpr shape filtered() const { return with(&shape::one_each, false); }
  [[nodiscard]] constexpr shape expanded() const { return filtered().with(&shape::at_most_one, false); }
  [[nodiscard]] constexpr shape unbounded() const { return expanded().with(&shape::is_finite, false); }
  [[nodiscard]] constexpr shape in_sequence() const { return with(&shape::sequenced, true); }
  /// The shape of a barrier over such a node: an indexed source, on the same ranks.
  [[nodiscard]] constexpr shape after_barrier() const { return {.across_ranks = across_ranks}; }

  [[nodiscard]] constexpr shape with(bool shape::* property, bool value) const {
    shape changed = *this;
    changed.*property = value;
    return changed;
  }
};

/// A source, or a stage with everything upstream of it.
///
/// `open` prepares a run. After it the node does not move, and workers share it.
/// `push(at, lo, hi, sink)` gives the sink the elements of positions `[lo, hi)`, and returns false if the sink did or
/// the stream has ended. The law: pushing `[a, b)` and then `[b, c)` equals pushing `[a, c)`.
/// `account(at, lo, hi)` tells the meter what such a push read. A sequenced node does that itself, as it reads.
///
/// A node that needs rounds, which in one process must be sequenced, has two more members. The driving thread of every
/// rank calls them between passes. `round_size()` is how many blocks it wishes for in the next round, or `endless`, and
/// is the same on every rank. `settle(round, positions)` comes before this rank's `positions` of the round are pushed.
/// It either settles its upstream too, or pushes that with `execute_round` and keeps what comes.
template <class N>
concept node = requires(N node, const run& owner, const block& at, std::size_t position) {
  typename N::output::reference;
  { N::shape } -> std::convertible_to<shape>;
  { node.open(owner) } -> std::same_as<extent>;
  { node.home_of(position) } -> std::same_as<home>;
  node.account(at, position, position);
};

template <class N>
using reference_of = typename N::output::reference;
template <class N>
using value_of = typename N::output::value;

/// A source whose elements lie side by side in memory.
template <class N>
concept offers_spans = requires(const N& node, std::size_t position) { node.span_of(position, position); };

/// Of two wishes for a round's size, where `endless` is none. A round that is too large spills, which is slow, while
/// `distinct` in rounds that are too small takes quadratic time.
constexpr std::size_t larger_wish(std::size_t a, std::size_t b) noexcept {
  return a == endless || b == endless ? std::min(a, b) : std::max(a, b);
}

template <node Node>
std::size_t round_size(const Node& node) {
  if constexpr (Node::shape.needs_rounds) {
    return node.round_size();
  } else {
    return endless;
  }
}

template <node Node>
void settle(Node& node, rounds& round, interval positions) {
  if constexpr (Node::shape.needs_rounds) node.settle(round, positions);
}

/// The defaults of a source whose data lies nowhere.
struct source {
  static constexpr detail::shape shape{};

  [[nodiscard]] static home home_of(std::size_t /*position*/) noexcept { return {}; }
  static void account(const block& /*at*/, std::size_t /*lo*/, std::size_t /*hi*/) noexcept {}
};

/// The defaults of a stage, which keeps its upstream's positions and elements.
template <node Upstream>
struct stage {
  using output = typename Upstream::output;
  static constexpr detail::shape shape = Upstream::shape;

  extent open(const run& owner) { return upstream.open(owner); }
  [[nodiscard]] home home_of(std::size_t position) const { return upstream.home_of(position); }
  void account(const block& at, std::size_t lo, std::size_t hi) { upstream.account(at, lo, hi); }
  [[nodiscard]] std::size_t round_size() const { return detail::round_size(upstream); }
  void settle(rounds& round, interval positions) { detail::settle(upstream, round, positions); }

  Upstream upstream;
};

/// A step's length was right for the elements before it, but these may be far slower. So a worker looks for a failure
/// at least this often.
inline constexpr std::size_t longest_piece = 512;

/// How many elements a loop that may never end yields between calls of `flush_downstream`.
inline constexpr std::size_t checkpoint_interval = 65536;
inline constexpr std::size_t inner_step = 256;

/// Asked every `inner_step` elements.
inline bool may_go_on(const block& at, std::size_t done) {
  return done % checkpoint_interval == 0 ? at.flush_downstream() : at.wanted();
}

/// Calls `piece(a, b)` over `[from, to)` until it returns false or the run has no use for more, and `after_step(a, b)`
/// for what each step got through.
template <std::size_t Longest, class Piece, class AfterStep>
bool in_pieces(const block& at, std::size_t from, std::size_t to, Piece&& piece, const AfterStep& after_step) {
  return at.in_steps(from, to, [&](std::size_t lo, std::size_t hi) {
    bool more = true;
    std::size_t done = lo;
    while (more && done < hi) {
      const std::size_t start = std::exchange(done, done + std::min(hi - done, Longest));
      more = piece(start, done) && (done == hi || at.wanted());
    }
    after_step(lo, done);
    return more;
  });
}

template <class Piece>
bool in_pieces(const block& at, std::size_t from, std::size_t to, Piece&& piece) {
  return in_pieces<longest_piece>(at, from, to, piece, [](std::size_t /*lo*/, std::size_t /*hi*/) {});
}

/// Calls `piece(lo, hi)`, which pushes the node, over a block: once if it is sequenced, and otherwise in steps.
template <std::size_t Longest = longest_piece, node Node, class Piece>
bool for_each_piece(Node& node, const block& at, Piece&& piece) {
  if constexpr (Node::shape.sequenced) {
    return piece(at.lo, at.hi);
  } else {
    // Text's positions are bytes, and it is read a step at a time.
    constexpr std::size_t longest = Node::shape.reads_block ? endless : Longest;
    return in_pieces<longest>(at, at.lo, at.hi, piece, [&](std::size_t lo, std::size_t hi) {
      if (at.meter != nullptr) node.account(at, lo, hi);
    });
  }
}

/// Pushes a piece as a burst, where it is one. A sequenced node makes its own.
template <node Node, class Sink>
NUMASTREAM_INLINE inline bool push_piece(Node& node, const block& at, std::size_t lo, std::size_t hi, Sink& sink) {
  if constexpr (takes_bursts<Sink> && Node::shape.at_most_one && !Node::shape.needs_own_blocks()) {
    return sink.burst(lo, hi, [&](auto&& near, std::size_t from, std::size_t to) NUMASTREAM_INLINE {
      return node.push(at, from, to, near);
    });
  } else {
    return node.push(at, lo, hi, sink);
  }
}

template <node Node, class Sink>
bool push_block(Node& node, const block& at, Sink&& sink) {
  return for_each_piece(node, at, [&](std::size_t lo, std::size_t hi) { return push_piece(node, at, lo, hi, sink); });
}

template <node Node>
constexpr bool needs_order(const extent& positions) {
  return Node::shape.sequenced || positions.size == endless;
}

/// The plan for a node that has been opened: in the order `wanted`, unless it needs its blocks in encounter order.
template <node Node>
block_plan plan_for(const run& owner, const extent& positions, block_order wanted) {
  block_plan plan = owner.plan(positions, needs_order<Node>(positions) ? block_order::in_order : wanted);
  return wanted == block_order::joined ? plan.hurry() : plan;
}

/// Null unless ranks share the node's blocks. A run across ranks also has nodes that are one rank's own.
template <node Node>
rank_link* ranks_of(const run& owner) noexcept {
  return Node::shape.across_ranks ? owner.ranks() : nullptr;
}

template <node Node>
rounds rounds_of(const Node& /*node*/, const run& owner, const block_plan& plan) {
  return {owner, plan, ranks_of<Node>(owner)};
}

template <node Node>
auto locator_of(Node& node) noexcept {
  return [&node](std::size_t position) { return node.home_of(position); };
}

/// Settles a node, and runs `work` on this rank's blocks of the round. A node's `settle` calls it on its upstream.
template <node Node>
void execute_round(Node& node, rounds& round, run::block_work work) {
  detail::settle(node, round, round.positions());
  round.execute(locator_of(node), work);
}

/// Runs `work` on this rank's blocks of a node that has been opened, in rounds of `most_blocks()` over all ranks
/// unless the node has a wish, and calls `after_round` on the driving thread when each is done.
template <node Node>
void execute(Node& node, const run& owner, const block_plan& plan, run::block_work work,
             function_ref<std::size_t()> most_blocks, function_ref<void(rounds&)> after_round) {
  rounds round = rounds_of(node, owner, plan);
  while (round.next(detail::round_size(node) != endless ? detail::round_size(node) : most_blocks())) {
    detail::settle(node, round, round.positions());
    round.finish(locator_of(node), work);
    after_round(round);
  }
}

/// Runs `work` on this rank's blocks of a node that has been opened. There are rounds only if the node needs them.
template <node Node>
void execute(Node& node, const run& owner, const block_plan& plan, run::block_work work) {
  if constexpr (Node::shape.needs_rounds || Node::shape.across_ranks) {
    execute(node, owner, plan, work, [] { return endless; }, [](rounds& /*round*/) {});
  } else {
    owner.execute(plan, locator_of(node), work);
  }
}

}  // namespace numastream::detail
