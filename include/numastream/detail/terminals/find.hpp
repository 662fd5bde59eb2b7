#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

/// What a match keeps of the element that it finds.
struct nothing_kept {
  template <class T>
  explicit nothing_kept(const T& /*item*/) noexcept {}
};

/// Collective. The search ends with the round that finds something, in which lower ranks have the earlier blocks.
template <class T>
std::optional<T> first_of_ranks(const std::optional<T>& own, rank_link& link) {
  bytes out;
  if (own) pack(out, *own);
  delivery found = link.all_gather(own ? chunk_list{chunk_of(out)} : chunk_list());
  if (found.chunks.empty()) return std::nullopt;
  return std::optional<T>(std::in_place, unpack<T>(found.chunks.front()));
}

/// The first element, kept as a `T`. Blocks before the one that finds something run to their end.
template <class T, node Node>
std::optional<T> find_first(Node& node, const run& owner) {
  struct finding {
    std::size_t block = endless;
    std::optional<T> item;
  };
  block_plan plan = owner.plan(node.open(owner), block_order::in_order).hurry();
  // A block that never ends must not keep its worker from an earlier one.
  if (!Node::shape.sequenced && Node::shape.is_finite) plan.without_turns();
  per_seat<finding> findings(owner);
  execute(node, owner, plan, [&](block at) {
    at.may_end_downstream = true;
    return push_block(node, at, as_kind<sink_kind::one_shot>([&](reference_of<Node> item) NUMASTREAM_INLINE {
                        findings[at.seat].item.emplace(static_cast<reference_of<Node>>(item));
                        findings[at.seat].block = at.index;
                        return false;
                      }));
  });
  std::size_t earliest = 0;
  for (std::size_t seat = 1; seat < findings.size(); ++seat) {
    if (findings[seat].block < findings[earliest].block) earliest = seat;
  }
  if constexpr (Node::shape.across_ranks) {
    return first_of_ranks(findings[earliest].item, *owner.ranks());
  } else {
    return std::move(findings[earliest].item);
  }
}

}  // namespace numastream::detail
