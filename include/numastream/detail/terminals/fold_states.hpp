#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/schedule/merge_tree.hpp"
#include "numastream/detail/schedule/rounds.hpp"
#include "numastream/detail/schedule/turnstile.hpp"

namespace numastream::detail {

/// The states of a fold in progress, and the three ways in which they come together: one per worker if order is free,
/// else one per block, merged in turn in an ordered run and in a fixed tree in any other.
/// Ranks send their states up a tree to rank 0, and make only merges that one process would.
template <fold Fold, bool AcrossRanks>
class fold_states {
  using state = state_of<Fold>;

 public:
  fold_states(const Fold& fold, const run& owner, const block_plan& plan, bool per_worker)
      : fold_(fold),
        per_worker_(per_worker),
        current_(owner),
        finished_(per_worker || plan.order() == block_order::in_order ? 0 : plan.count()),
        tree_(finished_.size()) {
    if constexpr (AcrossRanks) images_ = per_seat<std::vector<image>>(owner);
  }

  state& begin(const block& at) {
    std::optional<state>& own = current_[at.seat];
    return own ? *own : own.emplace(fold_.start());
  }

  void end(const block& at, bool more) {
    if (per_worker_) return;
    std::optional<state>& own = current_[at.seat];
    if (!at.ordered) {
      if (more) merge_in_tree(at.index, 1, std::move(*own));
    } else if constexpr (AcrossRanks) {
      pack(images_[at.seat].emplace_back(at.index, bytes()).second, *own);
    } else if (order_.wait(at)) {
      add_to_total(std::move(*own));
      more ? order_.pass(at) : order_.close_after(at);
    }
    own.reset();
  }

  /// Collective. Ranks cannot take turns, so rank 0 merges the blocks of an ordered round when it is over.
  void end_round(rounds& round) {
    if (per_worker_ || !round.ordered()) return;
    chunk_list own(round.blocks().size());
    for (std::size_t seat = 0; seat < images_.size(); ++seat) {
      for (const auto& [index, packed] : images_[seat]) {
        if (index < round.blocks().hi) own[index - round.blocks().lo] = chunk_of(packed);
      }
    }
    round.ranks()->gather_in_turn(
        1, [&](std::size_t /*only*/) { return own; }, [&](chunk in) { add_to_total(unpack<state>(in)); });
    images_ = per_seat<std::vector<image>>(round.owner());
  }

  state& total() {
    if (!finished_.empty()) return *finished_[0];
    merge_seats();
    return *total_;
  }

  /// Collective. Gives every rank the total of all. Rank 0 too takes what it sent, so that even a hash table is in the
  /// same order everywhere.
  void merge_ranks(rank_link& link) {
    if (link.size() == 1) return;
    merge_seats();
    bytes out;
    link.reduce([&](chunk in) { take_in(in); }, [&] { return chunk_of(out = hand_over()); });
    out = bytes();
    if (link.rank() == 0) pack(out, total());
    finished_.clear();
    total_.reset();
    delivery sent = link.broadcast(chunk_of(out));
    out = bytes();
    total_.emplace(unpack<state>(sent.chunks.front()));
  }

 private:
  using image = std::pair<std::size_t, bytes>;  // A block's number, and its state.

  // There is a slot for every block, though few are filled at a time, so large states go on the heap.
  static constexpr bool boxed = sizeof(state) > 256;

  void merge_in_tree(std::size_t index, std::size_t blocks, state&& done) {
    if constexpr (boxed) {
      finished_[index] = std::make_unique<state>(std::move(done));
    } else {
      finished_[index].emplace(std::move(done));
    }
    tree_.arrive(index, blocks, [this](std::size_t left, std::size_t right) {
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

  void merge_seats() {
    for (std::size_t seat = 0; seat < current_.size(); ++seat) {
      if (current_[seat]) add_to_total(std::move(*current_[seat]));
      current_[seat].reset();
    }
  }

  /// This rank's total, or its subtrees whose siblings are on other ranks.
  bytes hand_over() {
    bytes out;
    if (total_) {
      pack(out, interval());
      pack(out, *total_);
    }
    total_.reset();
    for (std::size_t index = 0; index < finished_.size(); ++index) {
      if (!finished_[index]) continue;
      pack(out, interval{index, index + tree_.blocks_merged_at(index)});
      pack(out, *finished_[index]);
      finished_[index].reset();
    }
    return out;
  }

  void take_in(chunk in) {
    while (!in.empty()) {
      const auto blocks = unpack<interval>(in);
      blocks.empty() ? add_to_total(unpack<state>(in)) : merge_in_tree(blocks.lo, blocks.size(), unpack<state>(in));
    }
  }

  const Fold& fold_;
  bool per_worker_;
  per_seat<std::optional<state>> current_;
  std::vector<std::conditional_t<boxed, std::unique_ptr<state>, std::optional<state>>> finished_;
  merge_tree tree_;
  turnstile order_;
  std::optional<state> total_;
  per_seat<std::vector<image>> images_;
};

}  // namespace numastream::detail
