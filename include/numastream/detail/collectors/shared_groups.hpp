#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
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
    groups_.deliver(to_every_rank_);
    const std::size_t length = groups_.length();
    const std::size_t usual = usual_round_bytes(share_, owner_);
    if (!keeps_elements<state_of<Fold>> && length >= std::max(usual / 2, next_fold_at_)) {
      if (groups_.is_repetitive()) groups_.fold_and_keep([](auto&&... /*table*/) {});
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

  shared_groups(const rules& how, const block_plan& plan, bool to_every_rank, const run& owner)
      : rules_(how),
        owner_(owner),
        share_(owner),
        groups_(how, plan.size(), "grouping_by", share_, owner),
        workers_(owner),
        to_every_rank_(to_every_rank) {
    // Unless the input is small, a first round shows how much of it reaches the exchange.
    constexpr std::size_t small_input = std::size_t{1} << 22U;
    const std::size_t workers = owner.ranks() != nullptr ? owner.ranks()->count(owner.seats()).total : owner.seats();
    round_size_ = plan.size() <= small_input ? endless : 2 * workers;
  }

  /// With `PairsTravel`, each rank finishes its own partitions, and sends the others those.
  template <bool PairsTravel>
  result finish_as() {
    owner_.for_each_task(owner_.seats(), [&](std::size_t seat) {
      if (worker* const own = workers_.find(seat)) own->flush(groups_.writers_of(seat));
    });
    workers_.clear();
    groups_.deliver(to_every_rank_);
    staging<pair, PairsTravel> pairs(owner_);
    staging<std::uint64_t, PairsTravel> firsts(owner_);  // Of the same groups, while there are few.
    std::atomic<std::size_t> count = 0;
    per_seat<std::vector<std::uint32_t>> scratch(owner_);
    groups_.fold([&](auto& table, std::size_t partition, std::size_t seat) {
      const std::span<const std::uint32_t> order = in_hash_order(table, scratch[seat]);
      if ((count += order.size()) <= most_ordered_keys) {
        firsts.writer_of(seat).restart_at(partition);
        for (const std::size_t number : order) firsts.writer_of(seat).add(table.groups[number].first);
      }
      auto& out = pairs.writer_of(seat);
      out.restart_at(partition);
      for (const std::size_t number : order) {
        out.add_made([&]() NUMASTREAM_INLINE {
          return pair(table.keys.take(number), rules_.downstream.finish(std::move(table.groups[number].state), owner_));
        });
      }
    });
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
  // That order is the same for any number of partitions. Keys with one hash are as they arrived, unless timing decided
  // that.
  static std::span<const std::uint32_t> in_hash_order(auto& table, std::vector<std::uint32_t>& scratch) {
    const key_index& index = table.keys.index();
    const std::span<std::uint32_t> order = index.in_hash_order(scratch);
    if constexpr (is_exact && !integer_key<K>) {
      const auto is_misplaced = [&](std::size_t at) {
        return index.hash_of(order[at]) == index.hash_of(order[at - 1]) &&
               detail::sorts_before(table.keys.stored()[order[at]], table.keys.stored()[order[at - 1]]);
      };
      for (std::size_t i = 1; i < order.size(); ++i) {
        for (std::size_t at = i; at > 0 && is_misplaced(at); --at) std::swap(order[at], order[at - 1]);
      }
    }
    return order;
  }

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
  shared_groups_on(const typename base::rules& how, const block_plan& plan, const run& owner)
      : base(how, plan, AcrossRanks && !pairs_travel(), owner) {
    if constexpr (AcrossRanks) check_all_travel(type_list<K, state_of<Fold>>());
  }

  typename base::result finish() override { return this->template finish_as<pairs_travel()>(); }
};

}  // namespace numastream::detail
