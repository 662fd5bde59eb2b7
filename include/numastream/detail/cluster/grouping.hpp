#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/folding.hpp"
#include "numastream/detail/cluster/travel.hpp"
#include "numastream/detail/collectors/groups/grouping_fold.hpp"

// With many groups, each rank takes some of the hash partitions, replays the merges of one process on its part of every
// state, and finishes those groups. Only finished groups go to all ranks.
namespace numastream::detail {

/// A grouping whose finished groups can travel. The states of any other go up the tree of ranks whole.
template <class Fold>
concept exchanges_groups =
    is_a<Fold, grouping_fold> && spillable<typename Fold::pair> && self_contained<typename Fold::pair>;

inline interval partitions_of(std::size_t rank, std::size_t ranks) noexcept {
  return {overflow_partitions * rank / ranks, overflow_partitions * (rank + 1) / ranks};
}

/// Collective. Few groups are cheaper to send up the tree than to every rank.
template <exchanges_groups Fold>
bool any_overflowed(const forest<Fold>& states, rank_link& link) {
  const bool own = std::ranges::any_of(states.trees, [](const auto& each) { return each->state.overflowed(); });
  return link.count(own ? 1 : 0).total > 0;
}

/// Collective. Empties `local`, and adds this rank's partitions of every rank's states to `own`.
template <exchanges_groups Fold>
void exchange_groups(forest<Fold>& local, forest<Fold>& own, rounds& round) {
  check_travels<state_of<Fold>>();
  const std::size_t ranks = round.ranks()->size();
  auto trees = std::exchange(local.trees, {});
  std::vector<bytes> images(trees.size() * ranks);
  round.owner().for_each_task(trees.size(), [&](std::size_t i) {
    const auto tree = std::move(trees[i]);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const interval parts = partitions_of(rank, ranks);
      pack(images[(i * ranks) + rank], tree->blocks);
      tree->state.put(images[(i * ranks) + rank], parts.lo, parts.hi);
    }
  });
  std::vector<chunk_list> outgoing(ranks);
  for (std::size_t i = 0; i < images.size(); ++i) outgoing[i % ranks].push_back(chunk_of(images[i]));
  const delivery arrived = round.ranks()->exchange(outgoing);
  images.clear();
  for (chunk in : arrived.chunks) {
    const auto blocks = unpack<interval>(in);
    state_of<Fold> part;
    part.take(in);
    own.add(blocks, std::move(part));
  }
}

template <exchanges_groups Fold>
result_of<Fold> finish_groups(const Fold& fold, state_of<Fold>&& own, rank_link& link, const run& owner) {
  const interval parts = partitions_of(link.rank(), link.size());
  bytes out;
  for (const auto& done : fold.finish_partitions(std::move(own), parts.lo, parts.hi, owner)) pack(out, done);
  delivery arrived = link.all_gather({chunk_of(out)});
  out = bytes();
  std::vector<typename Fold::finished> all(link.size());
  owner.for_each_task(all.size(),
                      [&](std::size_t rank) { all[rank] = unpack<typename Fold::finished>(arrived.chunks[rank]); });
  arrived = {};
  return fold.assemble(std::move(all), owner);
}

}  // namespace numastream::detail
