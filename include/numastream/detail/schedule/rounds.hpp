#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "numastream/detail/schedule/rank_link.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// Takes the blocks of a plan a round at a time. A round is a run of adjacent blocks. The workers may make several
/// passes over it, and between passes the driving thread is alone, so it can do what needs all of those blocks.
///
/// With ranks, each gets a contiguous part of every round, in proportion to its workers:
///
///     block    0  1 | 2  3  4  5 | 6  7  8  9 10 11 12 13 |
///     rank     0  1 | 0  0  1  1 | 0  0  0  0  1  1  1  1 |
class rounds {
 public:
  /// `ranks` is null if this process takes every block. Otherwise this is collective, and throws if the plans differ.
  rounds(const run& owner, const block_plan& plan, rank_link* ranks);
  /// For an inner stream. The calling worker makes every pass itself, with copies of `model`.
  rounds(const run& owner, const block_plan& plan, const block& model) noexcept;

  /// Starts a round of at most `wish` blocks, over all ranks. False when no block is left.
  /// Without a wish, which is `endless`, ranks take an ordered plan by `grown_size`, and anything else is one round.
  bool next(std::size_t wish = endless);
  /// A wish for the next round that lets a short stream end soon, and then levels off at a few blocks per worker.
  [[nodiscard]] std::size_t grown_size() const noexcept;

  /// The round's blocks on all ranks, as far as the stream goes.
  [[nodiscard]] interval all_blocks() const noexcept { return round_.within({0, end_}); }
  /// This rank's part of those.
  [[nodiscard]] interval blocks() const noexcept { return own_.within({0, end_}); }
  [[nodiscard]] interval positions() const noexcept { return {start_of(blocks().lo), start_of(blocks().hi)}; }
  /// The first position of a block.
  [[nodiscard]] std::size_t start_of(std::size_t index) const noexcept;
  /// How many blocks follow this round, as far as is known.
  [[nodiscard]] std::size_t blocks_left() const noexcept { return end_ - all_blocks().hi; }

  /// Makes a pass over this rank's blocks, one at a time. In an ordered plan it is collective, and the first block on
  /// any rank that returns false or throws is the stream's last. What later ones throw is dropped.
  void execute(run::locator home_of, run::block_work work) { make_pass(home_of, work, false); }
  /// The same, for the round's last pass. If that is its only one, blocks may arrive joined, as the plan allows.
  void finish(run::locator home_of, run::block_work work) { make_pass(home_of, work, passes_ == 0); }
  /// Has the next pass call `skim` on the other ranks' blocks, if the source must be read from its start.
  void skim_with(std::function<bool(const block&)> skim) { skim_ = std::move(skim); }

  /// The round as one half of a `concat` sees it, which has `size` positions and starts with block `first`.
  [[nodiscard]] rounds from_block(std::size_t first, std::size_t size) const;

  [[nodiscard]] rank_link* ranks() const noexcept { return ranks_; }
  [[nodiscard]] const run& owner() const noexcept { return owner_; }
  [[nodiscard]] const block_plan& plan() const noexcept { return plan_; }
  [[nodiscard]] bool ordered() const noexcept { return plan_.order() == block_order::in_order; }
  /// The workers of all ranks.
  [[nodiscard]] std::size_t workers() const noexcept { return workers_.total; }

 private:
  void make_pass(run::locator home_of, run::block_work work, bool may_join);
  void visit(interval blocks, run::locator home_of, run::block_work work, bool may_join) const;
  [[nodiscard]] block renumbered(block at) const noexcept;
  [[nodiscard]] std::size_t expected_share() const noexcept;

  const run& owner_;
  block_plan plan_;
  rank_link* ranks_ = nullptr;
  const block* model_ = nullptr;
  progress_meter* progress_ = nullptr;
  std::function<bool(const block&)> skim_;
  std::size_t own_workers_ = 1;
  tally workers_{.before = 0, .total = 1};

  // Blocks and positions count from this block of the plan. It is 0 except in the second half of a concat.
  std::size_t first_ = 0;
  std::size_t size_;
  std::size_t end_;
  interval round_;
  interval own_;
  std::size_t passes_ = 0;
};

}  // namespace numastream::detail
