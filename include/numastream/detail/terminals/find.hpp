#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "numastream/detail/pipeline/node.hpp"

namespace numastream::detail {

/// What a match keeps of the element that it finds.
struct nothing_kept {
  template <class T>
  explicit nothing_kept(const T& /*item*/) noexcept {}
};

/// The first element, kept as a `T`. Blocks before the one that finds something run to their end.
template <class T, node Node>
std::optional<T> find_first(Node& node, const run& owner) {
  struct finding {
    std::size_t block = endless;
    std::optional<T> item;
  };
  const block_plan plan = owner.plan(node.open(owner), block_order::in_order).hurry();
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
  return std::move(findings[earliest].item);
}

}  // namespace numastream::detail
