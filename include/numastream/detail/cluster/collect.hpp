#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "numastream/detail/cluster/folding.hpp"
#include "numastream/detail/cluster/travel.hpp"
#include "numastream/detail/pipeline/to_array.hpp"

// The terminals across ranks. Each is collective, and gives every rank the same result.
namespace numastream::detail {

/// Collective. States go up a tree of ranks, merging where they may, until rank 0 has them all.
template <fold Fold>
void reduce_to_first_rank(forest<Fold>& states, rank_link& link) {
  const auto take_in = [&](chunk in) {
    while (!in.empty()) {
      const auto blocks = unpack<interval>(in);
      states.add(blocks, unpack<state_of<Fold>>(in));
    }
  };
  bytes out;
  link.reduce(take_in, [&] {
    for (const auto& each : std::exchange(states.trees, {})) {
      pack(out, each->blocks);
      pack(out, each->state);
    }
    return chunk_of(out);
  });
}

/// Collective. Rank 0 too takes what it sent, so that even a hash table is in the same order everywhere.
template <fold Fold>
state_of<Fold> share_total(forest<Fold>& states, rank_link& link) {
  if (link.size() == 1) return std::move(states.trees.front()->state);
  bytes out;
  for (const auto& total : std::exchange(states.trees, {})) pack(out, total->state);
  delivery total = link.broadcast(chunk_of(out));
  out = bytes();
  return unpack<state_of<Fold>>(total.chunks.front());
}

template <node Node, fold Fold>
result_of<Fold> collect_across(Node& node, const Fold& fold, rank_link& link, const run& owner) {
  const bool freely = Fold::exact || owner.settings().unordered;
  const extent positions = open_for(node, fold, owner);
  rounds round =
      rounds_of(node, owner, plan_for<Node>(owner, positions, freely ? block_order::joined : block_order::any));
  const merging in_order = round.ordered() ? merging::left_to_right : merging::in_tree;
  forest<Fold> states(fold, freely ? merging::freely : in_order, round.plan().count());
  const shared_states<Fold, true> shared(fold, round.plan(), owner);
  while (round.next(round_size(node) != endless ? round_size(node) : shared.round_size())) {
    states.add_round(node, round, &shared);
    shared.end_round(round);
    reduce_to_first_rank(states, link);
  }
  state_of<Fold> total = share_total(states, link);
  shared.attach(total);
  return fold.finish(std::move(total), owner);
}

/// Calls `deliver(message)` for each round, with this rank's blocks as `encode(out, element)` wrote them.
template <node Node, class Encode>
void encode_rounds(Node& node, rounds& round, Encode encode, function_ref<void(const chunk_list&)> deliver) {
  const encoding_fold<typename Node::output, Encode> fold{{}, std::move(encode)};
  while (round.next(round_size(node))) {
    forest blocks(fold, merging::never, 0);
    blocks.add_round(node, round);
    chunk_list own;
    for (const auto& each : blocks.trees) own.push_back(chunk_of(each->state));
    deliver(own);
  }
}

/// Brings every element to every rank, and returns `keep(source of them)`.
template <node Node, class Keep>
auto gather_across(Node& node, rank_link& link, const run& owner, const Keep& keep) {
  using item = kept_t<typename Node::output>;
  const extent positions = node.open(owner);
  require_an_end<Node>(positions);
  rounds round = rounds_of(node, owner, plan_for<Node>(owner, positions, block_order::any));
  std::vector<delivery> arrived;
  unpacking_node<item> all;
  const auto encode = [](bytes& out, reference_of<Node> each) NUMASTREAM_INLINE {
    if constexpr (std::same_as<item, value_of<Node>>) {
      pack<item>(out, each);
    } else {
      pack(out, item(static_cast<reference_of<Node>>(each)));
    }
  };
  encode_rounds(node, round, encode, [&](const chunk_list& own) {
    const chunk_list& chunks = arrived.emplace_back(link.all_gather(own)).chunks;
    all.chunks.insert(all.chunks.end(), chunks.begin(), chunks.end());
  });
  return keep(all, owner.internal());
}

template <class T, node Node>
std::optional<T> find_first_across(Node& node, rank_link& link, const run& owner) {
  struct finding {
    std::size_t block = endless;
    std::optional<T> item;
    std::exception_ptr failure;  // It counts only if no rank finds something earlier.
  };
  rounds round = rounds_of(node, owner, plan_for<Node>(owner, node.open(owner), block_order::in_order));
  per_seat<finding> findings(owner);
  while (round.next(round_size(node))) {
    execute_round(node, round, [&](const block& at) {
      finding& own = findings[at.seat];
      try {
        return push_block(node, at, as_kind<sink_kind::one_shot>([&](reference_of<Node> item) NUMASTREAM_INLINE {
                            own.item.emplace(static_cast<reference_of<Node>>(item));
                            own.block = at.index;
                            return false;
                          }));
      } catch (...) {
        own.block = at.index;
        own.failure = std::current_exception();
        return false;
      }
    });
  }
  bytes out;
  for (std::size_t seat = 0; seat < findings.size(); ++seat) {
    const finding& own = findings[seat];
    if (own.block >= round.blocks().hi) continue;
    if (own.failure) std::rethrow_exception(own.failure);
    pack(out, *own.item);
  }
  delivery found = link.all_gather(out.empty() ? chunk_list() : chunk_list{chunk_of(out)});
  if (found.chunks.empty()) return std::nullopt;
  return std::optional<T>(std::in_place, unpack<T>(found.chunks.front()));
}

}  // namespace numastream::detail
