#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "numastream/detail/cluster/division.hpp"
#include "numastream/detail/files/line_source.hpp"
#include "numastream/detail/stages/slice.hpp"

// Every rank builds and opens the whole pipeline, and pushes only its own blocks. A node whose elements depend on other
// ranks has `settle(division, positions)`, a collective call that gets those positions ready before workers push them.
namespace numastream::detail {

template <class Node>
concept settles = requires(Node& node, division& round) { node.settle(round, interval()); };

template <class Node>
concept is_stage = requires(Node& node) { []<class Upstream>(stage<Upstream>& /*base*/) {}(node); };

/// The nearest node that does not simply push its upstream: a source, a barrier or a node that settles.
template <node Node>
auto& origin_of(Node& node) noexcept {
  if constexpr (is_stage<Node> && !settles<Node>) {
    return origin_of(node.upstream);
  } else {
    return node;
  }
}

template <node Node>
using origin_t = std::remove_reference_t<decltype(origin_of(std::declval<Node&>()))>;

template <class Node>
concept reads_text = std::same_as<Node, line_source<false>> || std::same_as<Node, line_source<true>>;

template <node Upstream>
interval upstream_positions(const stage<Upstream>& /*node*/, interval positions) {
  return positions;
}
template <node Upstream>
interval upstream_positions(const offset_node<Upstream>& node, interval positions) {
  return {positions.lo + node.count, positions.hi + node.count};
}
template <node Upstream>
interval upstream_positions(const strided_stage<Upstream>& node, interval positions) {
  if (positions.empty()) return {};
  const std::size_t first = node.upstream_position(positions.lo);
  const std::size_t last = node.upstream_position(positions.hi - 1);
  return {std::min(first, last), std::max(first, last) + 1};
}

template <node Node>
void settle(Node& node, division& round, interval positions) {
  if constexpr (settles<Node>) {
    node.settle(round, positions);
  } else if constexpr (settles<origin_t<Node>>) {
    detail::settle(node.upstream, round, upstream_positions(node, positions));
  }
}

template <node Node>
source_access access_to(const Node& node, const extent& positions) {
  if constexpr (reads_text<Node>) {
    return positions.size == endless ? access_to_text(node.paths) : source_access::direct;
  } else if constexpr (is_stage<Node>) {
    return access_to(node.upstream, positions);
  } else {
    return source_access::direct;
  }
}

/// Settles the round, and runs `work` on this rank's blocks of it.
template <node Node>
void execute_round(Node& node, division& round, run::block_work work) {
  detail::settle(node, round, round.positions());
  const auto home_of = [&](std::size_t position) { return node.home_of(position); };
  if constexpr (reads_text<origin_t<Node>>) {
    const auto skim = [&](const block& at) {
      return push_block(origin_of(node), at, [](auto&& /*line*/) { return true; });
    };
    round.execute(home_of, work, skim);
  } else {
    round.execute(home_of, work, std::nullopt);
  }
}

/// The division of a node that has been opened.
template <node Node>
division divide(rank_link& link, const run& owner, const Node& node, const extent& positions, block_order order) {
  return {link, owner, owner.plan(positions, needs_order<Node>(positions) ? block_order::in_order : order),
          access_to(node, positions)};
}

}  // namespace numastream::detail
