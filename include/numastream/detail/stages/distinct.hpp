#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/detail/exchange/round_size.hpp"
#include "numastream/detail/memory/travel.hpp"
#include "numastream/detail/stages/distinct_gate.hpp"

namespace numastream::detail {

/// It starts as a gate, and goes over to rounds of the exchange when that is faster or the budget demands it.
/// Either way a block hands on its own firsts, so what follows cannot tell.
template <node Upstream, class Key>
struct distinct_node : gate_node<Upstream, distinct_rule<typename Upstream::output, Key>> {
  using input = typename Upstream::output;
  using rule_type = distinct_rule<input, Key>;
  using gate = gate_node<Upstream, rule_type>;
  using key_type = typename rule_type::key_type;
  static constexpr bool is_in_place = offers_spans<Upstream> && input::stable;
  using round_type = distinct_round<input, key_type, is_in_place>;
  static constexpr bool is_across_ranks = Upstream::shape.across_ranks;
  static constexpr bool has_rounds = rule_type::can_spill || is_across_ranks;
  static constexpr detail::shape shape =
      gate::shape.with(&detail::shape::needs_rounds, has_rounds || gate::shape.needs_rounds);
  static_assert(!is_across_ranks || paged_elements<input>::can_hold,
                "numastream: across ranks this stage holds elements back, but these cannot be copied or may point into "
                "a reused buffer. Map them to a type that owns its data first");

  /// Each block that follows the table's outgrowing the budget, in the same round, reads all keys again. So the gate's
  /// rounds are short.
  static constexpr std::size_t least_gate_blocks = 16;
  /// But the first blocks are so small that their keys fit any budget. These have about 4,000 elements, or 240.
  static constexpr std::size_t small_blocks = std::is_trivially_destructible_v<key_type> ? 128 : 64;
  /// After those, enough elements for their repeats to show how many keys there are.
  static constexpr std::size_t first_partitioned_blocks = 96;

  extent open(const run& owner) {
    if constexpr (is_across_ranks) check_travels<key_type>();
    const extent positions = gate::open(owner);
    this->rule.state = std::make_shared<typename rule_type::run_state>(owner, ranks_of<Upstream>(owner));
    if (Upstream::shape.at_most_one) this->rule.state->seen.expected = positions.size;
    source = positions;
    may_end_downstream = std::make_shared<std::atomic<bool>>(false);
    wish = Upstream::shape.at_most_one && owner.settings().grain == 0 ? small_blocks : least_gate_blocks;
    return positions;
  }

  [[nodiscard]] std::size_t round_size() const {
    const std::size_t own = partitions_are_faster() ? std::max(wish, first_partitioned_blocks) : wish;
    return larger_wish(has_rounds ? own : endless, detail::round_size(this->upstream));
  }

  void settle(rounds& round, interval positions) {
    current = nullptr;
    if constexpr (has_rounds) {
      const bool is_first = round.all_blocks().lo == 0;
      // A round reads whole blocks ahead, so it would never return from an endless inner stream.
      const bool blocks_end = Upstream::shape.is_finite || (!is_first && !*may_end_downstream);
      const bool is_long_anyway = round.all_blocks().size() > 2 * wish;  // As another `distinct` may demand.
      const bool needs_partitions = this->rule.state->seen.partitions || partitions_are_faster() || is_long_anyway;
      if (is_across_ranks || (blocks_end && needs_partitions)) return settle_partitioned(round);
      gate_positions = round.positions().hi;
      this->rule.state->backlog_spans_blocks = !is_first && !blocks_end && round.plan().may_be_recut();
      wish = std::max(least_gate_blocks, 2 * round.owner().seats());
    }
    detail::settle(this->upstream, round, positions);
  }

  template <class Sink>
  bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    if (at.may_end_downstream && !*may_end_downstream) *may_end_downstream = true;
    if constexpr (has_rounds) {
      if (current) return current->emit(at.index - first_block, at, sink);
    }
    if constexpr (is_across_ranks)
      return false;  // Ranks settle every block.
    else
      return gate::push(at, lo, hi, sink);
  }

  /// False unless it is a gate, and has had a round.
  [[nodiscard]] bool partitions_are_faster() const {
    constexpr std::size_t keys_in_cache = 32768;
    constexpr std::size_t telling_sample = 4000;
    constexpr std::size_t positions_that_pay = 262144;
    const std::size_t keys = this->rule.state->seen.table.size();
    const bool hardly_repeats = Upstream::shape.at_most_one && keys > telling_sample && 16 * keys > 15 * gate_positions;
    // Reading ahead is wasted past a short-circuit, and holds up live input.
    return (keys > keys_in_cache || hardly_repeats) && !*may_end_downstream && !source.may_wait &&
           source.size - gate_positions > positions_that_pay;
  }

  void settle_partitioned(rounds& round) {
    seen_keys<key_type>& seen = this->rule.state->seen;
    if (!seen.partitions) seen.partition();
    this->seats = decltype(gate::seats)(seen.owner);  // The gate's buffers are no longer needed.
    first_block = round.blocks().lo;
    if constexpr (is_in_place) {
      const auto* const first = this->upstream.span_of(0, 0).data();
      current = std::make_shared<round_type>(round.blocks().size(), first, this->rule.state->recent, seen.owner);
    } else {
      current = std::make_shared<round_type>(round.blocks().size(), seen.share, seen.owner);
    }
    execute_round(this->upstream, round, [&](const block& at) { return set_aside(at); });
    const distinct_round_bytes sizes = current->resolve(*seen.partitions, this->rule.key_of, round.blocks_left() == 0);
    const bool reads_far_ahead = !*may_end_downstream && round.all_blocks().lo > 0;
    wish = next_distinct_round_size(round, sizes, reads_far_ahead, seen.share);
  }

  bool set_aside(block at) {
    const std::size_t number = at.index - first_block;
    round_blocks::waiting_block& own = current->blocks()[number];
    own.positions = {at.lo, at.hi};
    if constexpr (is_in_place) {
      own.size = at.hi - at.lo;
      return true;
    } else {
      at.may_end_downstream = *may_end_downstream;
      std::size_t size = 0;
      std::exception_ptr failure;
      bool goes_on = false;
      try {
        goes_on = write_unless_recent(at, current->waiting().begin_block(number, at.seat), size);
      } catch (...) {
        failure = std::current_exception();
      }
      own.size = size;
      if (!goes_on) current->blocks().end_after(number, failure);
      return goes_on;
    }
  }

  bool write_unless_recent(const block& at, typename paged_elements<input>::writer& out, std::size_t& written) {
    recent_keys<key_type>& recent = this->rule.state->recent[at.seat];
    recent.begin_block({at.lo, at.hi});
    return push_block(this->upstream, at, [&](reference_of<Upstream> item) NUMASTREAM_INLINE {
      if (!recent.is_bypassed() && recent.is_repeat(detail::call(std::as_const(this->rule.key_of), item))) return true;
      paged_elements<input>::add(out, static_cast<reference_of<Upstream>>(item));
      ++written;
      return true;
    });
  }

  std::shared_ptr<round_type> current{};  // Null while it is a gate.
  std::size_t first_block = 0;            // Of this rank, in that round.
  std::shared_ptr<std::atomic<bool>> may_end_downstream{};
  std::size_t wish = endless;
  extent source{};
  std::size_t gate_positions = 0;  // Of the rounds so far, while it is a gate.
};

template <node Upstream, class Key>
distinct_node<Upstream, Key> make_distinct(Upstream upstream, Key key) {
  return {{{std::move(upstream)}, {{}, std::move(key)}}};
}

}  // namespace numastream::detail
