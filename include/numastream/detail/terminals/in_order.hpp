#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/gate.hpp"

namespace numastream::detail {

template <class E, class Consume>
struct consume_rule : gate_rule<E> {
  template <class Held>
    requires std::invocable<Consume&, Held&, const turn&>
  bool drain(Held& held, auto& /*notes*/, const turn& order, auto& /*sink*/) {
    if (!order.enter() || !consume(held, order)) return false;
    order.leave();
    return true;
  }

  Consume& consume;
};

/// Runs a gate that has been opened, and that hands nothing on.
template <node Gate>
void run_to_the_end(Gate& gate, const extent& positions, const run& owner) {
  execute(gate, owner, owner.plan(positions, block_order::in_order).hurry(),
          [&](const block& at) { return push_block(gate, at, [](auto&& /*item*/) { return true; }); });
}

/// Runs the pipeline in parallel, and calls `consume(held, turn)` for one buffer of elements at a time, in encounter
/// order. False from it ends the run.
template <node Node, class Consume>
void consume_in_order(Node node, const run& owner, Consume consume) {
  auto gate = make_gate(std::move(node), consume_rule<typename Node::output, Consume>{{}, consume});
  run_to_the_end(gate, gate.open(owner), owner);
}

template <node Node, class Action>
void for_each_ordered(Node node, const run& owner, Action& action) {
  const auto act = [&](reference_of<Node> item) {
    detail::act_on<typename Node::output>(action, static_cast<reference_of<Node>>(item));
    return true;
  };
  consume_in_order(std::move(node), owner,
                   [&](auto& held, const turn& order) { return emit(order, held, 0, held.size(), act); });
}

}  // namespace numastream::detail
