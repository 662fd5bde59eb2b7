#pragma once

#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/stages/rank_gate.hpp"

namespace numastream::detail {

/// The defaults of a stage whose state at any element follows from a summary of the elements before it.
///
/// A rule says how to `summarise` a batch of held elements, how summaries combine (`+=`, which is associative), and how
/// to `apply` the prefix of a batch to it. Only `advance` is serial. Workers take turns at it, and a rank also calls it
/// with the summaries of the other ranks, so one rule serves both.
template <class E, class Summary = std::size_t>
struct carry_rule : gate_rule<E> {
  using summary = Summary;
  /// If true, `advance` also reads the last `reach()` elements that a summary stands for.
  static constexpr bool looks_back = false;

  static std::size_t summarise(auto& held, auto& /*notes*/) { return held.size(); }

  /// Moves the state past some adjacent elements, and returns their prefix. `last` ends with the last of them.
  Summary advance(const Summary& passing, auto& /*last*/, bool /*ends_stream*/) {
    const Summary before = total;
    total += passing;
    return before;
  }

  static bool apply(const Summary& /*before*/, const Summary& /*own*/, auto& held, auto& /*notes*/, const turn& order,
                    auto& sink) {
    return emit(order, held, 0, held.size(), sink);
  }

  /// True once every later element is handed on unchanged.
  [[nodiscard]] static bool passes_all() noexcept { return false; }
  /// The stream ends after at most this many more elements.
  [[nodiscard]] static std::size_t still_wanted() noexcept { return endless; }

  Summary total{};
};

/// A carry rule as the rule of a gate.
template <class Rule>
struct in_turns : Rule {
  bool drain(auto& held, auto& notes, const turn& order, auto& sink) {
    const typename Rule::summary own = this->summarise(held, notes);
    if (!order.enter()) return false;
    if constexpr (Rule::may_open_for_good) {
      if (this->passes_all()) return order.open_for_good(), emit(order, held, 0, held.size(), sink);
    }
    auto before = this->advance(own, held, order.ends_stream());
    this->passes_all() ? order.open_for_good() : order.leave();
    return this->apply(before, own, held, notes, order, sink);
  }
};

template <node Upstream, class Rule>
auto make_carry(Upstream upstream, Rule rule) {
  auto gate = make_gate(std::move(upstream), in_turns<Rule>{std::move(rule)});
  if constexpr (Upstream::shape.across_ranks) {
    return rank_gate_node<Upstream, in_turns<Rule>>{std::move(gate)};
  } else {
    return gate;
  }
}

}  // namespace numastream::detail
