#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/schedule/rounds.hpp"

namespace numastream::detail {

/// What a fold keeps for a whole run, where the states of blocks are not enough. A grouping has its exchange here.
class shared_state {
 public:
  virtual ~shared_state() = default;

  /// The most blocks that it wants in the next round. The same on every rank.
  [[nodiscard]] virtual std::size_t round_size() const = 0;
  /// Collective.
  virtual void end_round(const rounds& round) = 0;
};

/// The shared states of the folds within a `Fold`, in the order in which `for_each_sharing` visits those. Each has:
///
///     share<AcrossRanks>(elements, run)   makes its `shared_state`
///     begin_block(state, shared, block)   and `end_block(state)`, around the elements of each block
///     attach(state, shared)               for the state that is to be finished
template <fold Fold, bool AcrossRanks>
class shared_states {
  using state = state_of<Fold>;

 public:
  /// `elements` is the most that there can be, or `endless`.
  shared_states(const Fold& fold, std::size_t elements, const run& owner) : fold_(fold) {
    if constexpr (shares_state<Fold>) {
      state model = fold.start();
      fold.for_each_sharing(model, [&](const auto& part, auto& /*own*/) {
        shared_.push_back(part.template share<AcrossRanks>(elements, owner));
      });
    }
  }

  void begin_block(state& own, const block& at) const {
    visit(own, [&](const auto& part, auto& its_own, shared_state& shared) { part.begin_block(its_own, shared, at); });
  }
  void end_block(state& own) const {
    visit(own, [](const auto& part, auto& its_own, shared_state& /*shared*/) { part.end_block(its_own); });
  }
  void attach(state& total) const {
    visit(total, [](const auto& part, auto& its_own, shared_state& shared) { part.attach(its_own, shared); });
  }

  [[nodiscard]] std::size_t round_size() const {
    std::size_t least = endless;
    for (const auto& each : shared_) least = std::min(least, each->round_size());
    return least;
  }
  void end_round(const rounds& round) const {
    for (const auto& each : shared_) each->end_round(round);
  }

 private:
  template <class Action>
  void visit([[maybe_unused]] state& own, [[maybe_unused]] const Action& action) const {
    if constexpr (shares_state<Fold>) {
      auto next = shared_.begin();
      fold_.for_each_sharing(own, [&](const auto& part, auto& its_own) { action(part, its_own, **next++); });
    }
  }

  const Fold& fold_;
  std::vector<std::unique_ptr<shared_state>> shared_;
};

}  // namespace numastream::detail
