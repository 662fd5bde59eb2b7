#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/shared_states.hpp"
#include "numastream/detail/collectors/worker_groups.hpp"
#include "numastream/detail/exchange/round_size.hpp"
#include "numastream/detail/keys/ordering.hpp"
#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/pipeline/staging.hpp"

namespace numastream::detail {

/// A grouping over a whole stream: the workers' tables, and the aggregation behind them.
template <class K, fold Fold, bool Unique>
class shared_groups : public shared_state {
 public:
  using worker = worker_groups<K, Fold, Unique>;
  using result = grouped_map<K, result_of<Fold>>;
  using rules = group_rules<Fold, Unique>;

  /// Neither the order of elements nor which of several equal keys is kept can show in the result.
  static constexpr bool is_exact = Fold::exact && equal_means_identical<K>;

  worker& begin_block(const block& at) {
    worker& own = workers_.of(at.seat, rules_, is_exact || owner_.settings().unordered, share_, owner_);
    own.begin_block(groups_.writers_of(at.seat), at);
    return own;
  }

  [[nodiscard]] std::size_t round_size() const override { return round_size_; }

  // Folding early keeps memory in proportion to the keys, and not to the input.
  void end_round(const rounds& round) override {
    const std::size_t before = groups_.length();
    if (round.blocks_left() == 0) return;
    const run::phase exchanging(owner_, phase_names::exchange);
    groups_.deliver(to_every_rank_);
    const std::size_t length = groups_.length();
    const std::size_t usual = usual_round_bytes(share_, owner_);
    if (!keeps_elements<state_of<Fold>> && length >= std::max(usual / 2, next_fold_at_)) {
      if (groups_.is_repetitive()) {
        groups_.fold_again([&](auto& table, std::size_t /*partition*/, std::size_t seat) {
          auto& out = groups_.writers_of(seat);
          out.take_groups(table, out.combined);
        });
      }
      // States that only grow, as sets do, would be rewritten again and again.
      const bool stays_large = worker::owns_memory && groups_.length() > std::max(length / 2, usual / 2);
      next_fold_at_ = (stays_large ? 16 : 2) * groups_.length();
    }
    const std::size_t wanted = std::max(usual, share_.at_most(groups_.length(), 4));
    round_size_ = next_round_size(round, length - before, wanted, round.plan().size() == endless ? 16 : endless);
  }

  /// Collective.
  virtual result finish() = 0;

 protected:
  using pair = typename result::value_type;

  shared_groups(const rules& how, std::size_t elements, bool to_every_rank, const run& owner)
      : rules_(how),
        owner_(owner),
        share_(owner),
        groups_(how, elements, "grouping_by", share_, owner),
        workers_(owner),
        to_every_rank_(to_every_rank) {
    // Unless the input is small, a first round shows how much of it reaches the exchange.
    constexpr std::size_t small_input = std::size_t{1} << 22U;
    const std::size_t workers = owner.ranks() != nullptr ? owner.ranks()->count(owner.seats()).total : owner.seats();
    round_size_ = elements <= small_input ? endless : 2 * workers;
  }

  /// With `PairsTravel`, each rank finishes its own partitions, and sends the others those.
  template <bool PairsTravel>
  result finish_as() {
    const run::phase exchanging(owner_, phase_names::exchange);
    workers_.clear(owner_, [&](worker& own, std::size_t seat) { own.finish(groups_.writers_of(seat)); });
    groups_.deliver(to_every_rank_);
    staging<pair, PairsTravel> pairs(owner_);
    staging<std::uint64_t, PairsTravel> firsts(owner_);  // Of the same groups, while there are few.
    std::atomic<std::size_t> count = 0;
    groups_.fold([&](auto& table, std::size_t partition, std::size_t seat) {
      auto* const firsts_out = (count += table.size()) <= most_ordered_keys ? &firsts.writer_of(seat) : nullptr;
      if (firsts_out != nullptr) firsts_out->restart_at(partition);
      auto& out = pairs.writer_of(seat);
      out.restart_at(partition);
      // That order is the same for any number of partitions.
      table.drain_in_hash_order(breaks_tie, [&]<class Key>(Key&& key, auto& group) NUMASTREAM_INLINE {
        if (firsts_out != nullptr) firsts_out->add(group.first);
        out.add_made([&]() NUMASTREAM_INLINE {
          return pair(std::forward<Key>(key), rules_.downstream.finish(std::move(group.state), owner_));
        });
      });
    });
    share_.trim_pools_at_end(owner_);
    pairs.seal();
    firsts.seal();
    if (pairs.size() > most_ordered_keys) return result(pairs.to_array(), in_hash_order_tag());
    placed_array<pair> by_hash = pairs.to_array(placement::caller);
    const placed_array<std::uint64_t> places = firsts.to_array(placement::caller);
    std::vector<std::uint32_t> order(places.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return places[i]; });
    return result(
        heap_array<pair>(order.size(), [&](std::size_t i) -> pair&& { return std::move(by_hash[order[i]]); }));
  }

 private:
  // Keys with one hash stay as they arrived, unless timing decided that.
  static constexpr auto breaks_tie = [](const auto& a, const auto& b) {
    if constexpr (is_exact) {
      return detail::sorts_before(a.key, b.key);
    } else {
      return std::less()(&a, &b);
    }
  };

  const rules& rules_;
  const run& owner_;
  memory_share share_;
  typename worker::all_groups groups_;
  made_per_seat<worker> workers_;
  bool to_every_rank_;
  std::size_t round_size_;
  std::size_t next_fold_at_ = 0;
};

/// Across ranks, finished groups that cannot travel are finished by every rank.
template <class K, fold Fold, bool Unique, bool AcrossRanks>
class shared_groups_on final : public shared_groups<K, Fold, Unique> {
  using base = shared_groups<K, Fold, Unique>;

  static consteval bool pairs_travel() {
    if constexpr (AcrossRanks) return spillable<typename base::pair> && self_contained<typename base::pair>;
    return false;
  }

 public:
  shared_groups_on(const typename base::rules& how, std::size_t elements, const run& owner)
      : base(how, elements, AcrossRanks && !pairs_travel(), owner) {
    if constexpr (AcrossRanks) check_all_travel(type_list<K, state_of<Fold>>());
  }

  typename base::result finish() override { return this->template finish_as<pairs_travel()>(); }
};

}  // namespace numastream::detail
