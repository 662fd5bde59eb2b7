#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numastream/detail/cluster/link.hpp"

namespace numastream::detail {

struct interval {
  std::size_t lo = 0;
  std::size_t hi = 0;

  [[nodiscard]] std::size_t size() const noexcept { return hi - lo; }
  [[nodiscard]] bool empty() const noexcept { return lo == hi; }
  [[nodiscard]] interval within(interval bounds) const noexcept {
    return {std::clamp(lo, bounds.lo, bounds.hi), std::clamp(hi, bounds.lo, bounds.hi)};
  }
};

/// How ranks can get at a source's blocks.
enum class source_access : std::uint8_t {
  direct,
  by_skimming,  ///< Only from the start, as in a compressed file: each rank reads past the others' blocks.
  one_reader,   ///< Only once, as in a pipe: rank 0 takes every block.
};

/// For text that cannot be entered in the middle.
source_access access_to_text(const std::vector<std::string>& paths);

/// Deals the blocks that one process would have to the ranks: a contiguous run each, in proportion to their workers.
/// An ordered plan is dealt in rounds, which grow to a few blocks per worker, so that it can end early in little
/// memory.
class division {
 public:
  /// Collective. Throws if the ranks' plans differ.
  division(rank_link& link, const run& owner, const block_plan& plan, source_access way);

  /// False when no block is left.
  bool next_round();

  /// This rank's part of the round, as far as the stream goes.
  [[nodiscard]] interval blocks() const noexcept { return own_.within({0, end_}); }
  [[nodiscard]] interval positions() const noexcept {
    return {plan_.start_of(blocks().lo), plan_.start_of(blocks().hi)};
  }

  /// Runs `work` on this rank's blocks, and `skim` on the others' if the source needs that. Collective in an ordered
  /// plan, where the first block on any rank that returns false is the stream's last.
  void execute(run::locator home_of, run::block_work work, std::optional<run::block_work> skim);
  /// Collective. The stream ends with the lowest block that any rank names, which this returns.
  std::size_t end_with(std::optional<std::size_t> last_block);

  [[nodiscard]] rank_link& link() const noexcept { return link_; }
  [[nodiscard]] const run& owner() const noexcept { return owner_; }
  [[nodiscard]] const block_plan& plan() const noexcept { return plan_; }
  [[nodiscard]] bool ordered() const noexcept { return plan_.order() == block_order::in_order; }
  /// The workers of all ranks.
  [[nodiscard]] std::size_t workers() const noexcept { return workers_.total; }

 private:
  rank_link& link_;
  const run& owner_;
  block_plan plan_;
  source_access way_;
  std::size_t own_workers_;
  tally workers_;
  std::size_t blocks_per_worker_ = 1;
  interval round_;
  interval own_;
  std::size_t end_;
};

}  // namespace numastream::detail
