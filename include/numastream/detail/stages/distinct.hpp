#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/exchange/round_size.hpp"
#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/stages/distinct_round.hpp"

namespace numastream::detail {

/// `distinct` as a gate: blocks take turns at one table. That hands each element on at once, as live input needs.
template <class E, class Key, bool InPlace>
struct distinct_rule : gate_rule<E> {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  using round_type = distinct_round<E, key_type, InPlace>;
  static constexpr bool can_spill = seen_keys<key_type>::can_spill && paged_elements<E>::can_spill;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  struct run_state {
    run_state(const run& outer, rank_link* ranks)
        : share(outer), owner(outer.internal(ranks)), seen(share, owner), recent(outer) {}

    memory_share share;
    run owner;
    seen_keys<key_type> seen;
    per_seat<recent_keys<key_type>> recent;
    std::size_t expected_keys = endless;
    // For blocks that come after the table has outgrown the budget, and before the next round.
    std::optional<distinct_round<E, key_type, false>> backlog;
    std::optional<typename distinct_round<E, key_type, false>::intake> backlog_intake;
    std::size_t backlog_reads = 0;  // Repeats too, or an endless block of them would hold the backlog back.
    std::size_t longest_backlog = 4096;
  };

  /// The held elements that may be firsts.
  struct scratch {
    std::vector<std::uint64_t> hashes;
    std::vector<std::size_t> indices;
  };

  /// It bounds the scratch, also for elements that wait in their source.
  [[nodiscard]] static std::size_t capacity() noexcept { return 32768; }

  bool drain(auto& held, scratch& candidates, const turn& order, auto& sink) {
    // It waits, since an element before it may yet end the stream.
    const std::exception_ptr failure = find_candidates(held, candidates, order.at());
    if (!order.enter()) return false;
    const bool more = state->seen.is_partitioned() ? defer(held, candidates, order, failure != nullptr, sink)
                                                   : insert(held, candidates, order, failure != nullptr, sink);
    if (more && failure) std::rethrow_exception(failure);
    return more;
  }

  std::exception_ptr find_candidates(auto& held, scratch& candidates, const block& at) const {
    recent_keys<key_type>& recent = state->recent[at.seat];
    const bool is_alone = state->recent.size() == 1;
    recent.begin_block(at);
    candidates.hashes.clear();
    candidates.indices.clear();
    try {
      for (std::size_t index = 0, size = held.size(); index < size; ++index) {
        auto&& item = held[index];
        const auto& key = detail::call(key_of, item);
        if (!is_alone && recent.is_repeat(key)) continue;
        candidates.indices.push_back(index);
        candidates.hashes.push_back(detail::hash_key(key));
      }
    } catch (...) {
      candidates.indices.resize(candidates.hashes.size());
      return std::current_exception();
    }
    return nullptr;
  }

  bool insert(auto& held, scratch& candidates, const turn& order, bool is_failing, auto& sink) {
    std::size_t* const indices = candidates.indices.data();
    std::size_t firsts = 0;
    const auto with_key = [&](std::size_t i, const auto& action) NUMASTREAM_INLINE {
      auto&& item = held[indices[i]];
      action(detail::call(std::as_const(key_of), item));
    };
    state->seen.insert(candidates.hashes, with_key, [&](std::size_t i, bool is_new) NUMASTREAM_INLINE {
      indices[firsts] = indices[i];
      firsts += is_new ? 1 : 0;
    });
    keep_to_budget();
    if (!is_failing) order.leave();
    return emit_each(order, 0, firsts, sink,
                     [&](auto& near, std::size_t i) NUMASTREAM_INLINE { return near(held[indices[i]]); });
  }

  void keep_to_budget() {
    memory_share& share = state->share;
    if (share.allows(3 * share.used())) return;  // A table takes that much while it grows.
    if constexpr (can_spill) {
      state->seen.partition(state->expected_keys);
    } else if (share.used() > share.budget()) {
      using blamed = std::conditional_t<seen_keys<key_type>::can_spill, typename E::value, key_type>;
      refuse_to_spill<blamed>("distinct", share.budget());
    }
  }

  // The block is a round of its own, or if it goes on and on, rounds that double.
  [[gnu::noinline]] bool defer([[maybe_unused]] auto& held, [[maybe_unused]] const scratch& candidates,
                               const turn& order, bool is_failing, [[maybe_unused]] auto& sink) {
    if constexpr (can_spill) {
      auto& backlog = state->backlog;
      auto& intake = state->backlog_intake;
      if (!backlog) intake.emplace(backlog.emplace(state->seen, 1U, state->share, state->owner), 0U, 0U);
      for (const std::size_t index : candidates.indices) {
        auto&& item = held[index];
        intake->add(detail::call(std::as_const(key_of), item), static_cast<typename E::reference>(item));
      }
      state->backlog_reads += held.size();
      if (order.is_midway() && !is_failing && state->backlog_reads < state->longest_backlog) return true;
      state->longest_backlog = std::max(state->longest_backlog, 2 * std::exchange(state->backlog_reads, 0));
      intake.reset();
      backlog->resolve(order.ends_input());
      if (!backlog->emit(0, order.at(), sink)) return false;
      backlog.reset();
    }
    if (!is_failing) order.leave();
    return true;
  }

  Key key_of;
  std::shared_ptr<run_state> state{};
};

template <node Upstream, class Key>
using distinct_gate =
    gate_node<Upstream,
              distinct_rule<typename Upstream::output, Key, offers_spans<Upstream> && Upstream::output::stable>>;

/// It starts as a gate, and goes over to rounds of the exchange when that is faster or the budget demands it.
/// Either way a block hands on its own firsts, so what follows cannot tell.
template <node Upstream, class Key>
struct distinct_node : distinct_gate<Upstream, Key> {
  using gate = distinct_gate<Upstream, Key>;
  using rule_type = decltype(gate::rule);
  using input = typename Upstream::output;
  using key_type = typename rule_type::key_type;
  static constexpr bool is_in_place = offers_spans<Upstream> && input::stable;
  static constexpr bool is_across_ranks = Upstream::shape.across_ranks;
  static constexpr bool has_rounds = rule_type::can_spill || is_across_ranks;
  static constexpr detail::shape shape =
      gate::shape.with(&detail::shape::needs_rounds, has_rounds || gate::shape.needs_rounds);
  static_assert(!is_across_ranks || paged_elements<input>::can_hold,
                "numastream: across ranks this stage holds elements back, but these cannot be copied or may point into "
                "a reused buffer. Map them to a type that owns its data first");

  struct round_state {
    round_state(typename rule_type::run_state& all, interval own)
        : elements(all.seen, own.size(), all.share, all.owner), blocks(own) {}

    typename rule_type::round_type elements;
    interval blocks;
    std::mutex mutex;
    std::size_t last_block = endless;  // If upstream ended, or threw.
    std::exception_ptr failure;
  };

  extent open(const run& owner) {
    if constexpr (is_across_ranks) check_travels<key_type>();
    const extent positions = gate::open(owner);
    this->rule.state = std::make_shared<typename rule_type::run_state>(owner, ranks_of<Upstream>(owner));
    this->rule.state->expected_keys = Upstream::shape.at_most_one ? positions.size : endless;
    may_wait = positions.may_wait;
    may_end_downstream = std::make_shared<std::atomic<bool>>(false);
    // Each block that follows the table's outgrowing the budget, in the same round, folds all keys again. So rounds are
    // short, but for the first: its blocks are so small that their keys fit any budget, unless those own much.
    const bool has_small_blocks = Upstream::shape.at_most_one && owner.settings().grain == 0;
    gate_blocks = std::max<std::size_t>(16, 2 * owner.seats());
    wish = !has_small_blocks ? 16 : (std::is_trivially_destructible_v<key_type> ? 192 : 64);
    return positions;
  }

  [[nodiscard]] std::size_t round_size() const {
    return larger_wish(has_rounds ? wish : endless, detail::round_size(this->upstream));
  }

  void settle(rounds& round, interval positions) {
    current = nullptr;
    if constexpr (has_rounds) {
      if (this->rule.state->seen.is_partitioned() || starts_rounds(round)) return settle_partitioned(round);
      wish = gate_blocks;
    }
    detail::settle(this->upstream, round, positions);
  }

  template <class Sink>
  bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    if (at.may_end_downstream && !*may_end_downstream) *may_end_downstream = true;
    if constexpr (has_rounds) {
      if (current) return emit(at, sink);
    }
    if constexpr (is_across_ranks)
      return false;  // Ranks settle every block.
    else
      return gate::push(at, lo, hi, sink);
  }

  bool starts_rounds(const rounds& round) {
    constexpr std::size_t keys_in_cache = 32768;
    constexpr std::size_t positions_that_pay = 262144;
    auto& all = *this->rule.state;
    // A round reads ahead: past a short-circuit, waiting for live input, and for ever in an endless inner stream.
    const bool is_read_whole = round.all_blocks().lo > 0 && !*may_end_downstream;
    const bool blocks_are_finite = Upstream::shape.at_most_one || is_read_whole;
    const bool is_faster = is_read_whole && !may_wait && all.seen.table_size() > keys_in_cache &&
                           round.start_of(endless / 2) - round.start_of(round.all_blocks().lo) > positions_that_pay;
    const bool is_long_anyway = round.all_blocks().size() > 2 * wish;  // As another `distinct` may demand.
    if (!is_across_ranks && !(blocks_are_finite && (is_faster || is_long_anyway))) return false;
    all.seen.partition(all.expected_keys);
    return true;
  }

  void settle_partitioned(rounds& round) {
    auto& all = *this->rule.state;
    this->seats = decltype(gate::seats)(all.owner);  // The gate's buffers are no longer needed.
    current = std::make_shared<round_state>(all, round.blocks());
    const std::size_t kept_before = all.seen.length();
    execute_round(this->upstream, round, [&](const block& at) { return take_block(at); });
    const std::size_t sent = current->elements.resolve(round.blocks_left() == 0);

    // Each round folds the keys of all earlier ones again, so it is to be six times as large as those. It is larger
    // still while most keys are new, since they would have to be kept anyway.
    const std::size_t kept = all.seen.length();
    const std::size_t roomy = std::max((2 * (kept - std::min(kept, kept_before)) > sent ? 32 : 6) * kept,
                                       usual_round_bytes(all.share, all.owner));
    const std::size_t wanted = std::max(2 * kept, all.share.at_most(roomy, 3));
    wish = next_round_size(round, sent, wanted, *may_end_downstream || round.all_blocks().lo == 0 ? 1 : 16);
    wish = std::min(wish, marks::most_blocks);
  }

  bool take_block(block at) {
    recent_keys<key_type>& recent = this->rule.state->recent[at.seat];
    at.may_end_downstream = *may_end_downstream;
    std::exception_ptr failure;
    try {
      recent.begin_block(at);
      typename rule_type::round_type::intake intake(current->elements, at.index - current->blocks.lo, at.seat);
      using reference = reference_of<Upstream>;
      const Key& key_of = this->rule.key_of;
      const auto take_one = [&](reference item) NUMASTREAM_INLINE {
        auto&& key = detail::call(key_of, item);
        recent.is_repeat(key) ? intake.skip()
                              : intake.add(std::forward<decltype(key)>(key), static_cast<reference>(item));
        return true;
      };
      const auto take_burst = [&](std::size_t lo, std::size_t hi, const auto& loop) {
        if (!recent.is_bypassed()) return loop(take_one, lo, hi);
        return intake.add_all([&](const auto& add) NUMASTREAM_INLINE {
          const auto take = [&](reference item) NUMASTREAM_INLINE {
            add(detail::call(key_of, item), static_cast<reference>(item));
            return true;
          };
          return loop(take, lo, hi);
        });
      };
      if (push_block(this->upstream, at, with_bursts(take_one, take_burst))) return true;
    } catch (...) {
      failure = std::current_exception();  // It waits, since an element before it may yet end the stream.
    }
    const std::scoped_lock lock(current->mutex);
    if (at.index < current->last_block) {
      current->last_block = at.index;
      current->failure = failure;
    }
    return false;
  }

  template <class Sink>
  bool emit(const block& at, Sink& sink) {
    if (at.index > current->last_block || at.index >= current->blocks.hi) return false;
    const std::size_t number = at.index - current->blocks.lo;
    if constexpr (is_in_place) {
      if (!current->elements.emit(number, at, this->upstream.span_of(at.lo, at.hi).data(), sink)) return false;
    } else {
      if (!current->elements.emit(number, at, sink)) return false;
    }
    if (at.index == current->last_block && current->failure) std::rethrow_exception(current->failure);
    return at.index < current->last_block;
  }

  std::shared_ptr<round_state> current{};  // Null while it is a gate.
  std::shared_ptr<std::atomic<bool>> may_end_downstream{};
  std::size_t wish = endless;
  std::size_t gate_blocks = 0;
  bool may_wait = false;
};

template <node Upstream, class Key>
distinct_node<Upstream, Key> make_distinct(Upstream upstream, Key key) {
  return {{{std::move(upstream)}, {{}, std::move(key)}}};
}

}  // namespace numastream::detail
