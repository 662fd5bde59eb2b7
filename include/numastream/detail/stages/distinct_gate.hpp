#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/pipeline/gate.hpp"
#include "numastream/detail/pipeline/kept_key.hpp"
#include "numastream/detail/stages/distinct_round.hpp"

namespace numastream::detail {

/// All the keys that `distinct` has met. They start in one table, which answers at once, and move into partitions when
/// that has outgrown the cache or the budget.
template <class K>
struct seen_keys {
  seen_keys(const run& outer, rank_link* ranks) : share(outer), owner(outer.internal(ranks)), charge(&share) {}

  /// Collective.
  void partition() {
    partitions.emplace(table, expected, "distinct", share, owner);
    table = make_key_set<K>();
    charge.set(0);
    memory_share::note_freed_heap(std::exchange(owned, 0));
  }

  memory_share share;
  run owner;
  std::size_t expected = endless;  ///< A bound on their number.
  key_set<K> table = make_key_set<K>();
  std::size_t owned = 0;  ///< By the table's keys.
  memory_charge charge;
  std::optional<partitioned_set<K>> partitions;
};

/// `distinct` as a gate: blocks take turns at one table. That hands each element on at once, as live input needs.
///
/// Once the keys are in partitions, elements go into a *backlog*, which is resolved as a round of one block.
template <class E, class Key>
struct distinct_rule : gate_rule<E> {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  static constexpr bool can_spill = partitioned_set<key_type>::can_spill && paged_elements<E>::can_spill;
  static constexpr shape shape_after(shape upstream) { return upstream.filtered(); }

  struct run_state {
    run_state(const run& outer, rank_link* ranks) : seen(outer, ranks), recent(outer) {}

    seen_keys<key_type> seen;
    per_seat<recent_keys<key_type>> recent;
    std::optional<distinct_round<E, key_type, false>> backlog;
    typename paged_elements<E>::writer* backlog_writer = nullptr;
    bool backlog_spans_blocks = false;
    std::size_t backlog_reads = 0;
    std::size_t most_backlog_reads = 4096;
  };

  /// The held elements that may be firsts.
  struct scratch {
    std::vector<std::uint64_t> hashes;
    std::vector<std::size_t> indices;
  };

  /// It bounds the scratch, also for elements that wait in their source.
  [[nodiscard]] static std::size_t capacity() noexcept { return 4 * usual_ordered_block + 1; }

  bool drain(auto& held, scratch& candidates, const turn& order, auto& sink) {
    // It waits, since an element before it may yet end the stream.
    const std::exception_ptr failure = find_candidates(held, candidates, order.at());
    if (!order.enter()) return false;
    const bool more = state->seen.partitions ? defer(held, candidates, order, failure != nullptr, sink)
                                             : insert(held, candidates, order, failure != nullptr, sink);
    if (more && failure) std::rethrow_exception(failure);
    return more;
  }

  std::exception_ptr find_candidates(auto& held, scratch& candidates, const block& at) const {
    recent_keys<key_type>& recent = state->recent[at.seat];
    const bool is_alone = state->recent.size() == 1;
    recent.begin_block({at.lo, at.hi});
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
    seen_keys<key_type>& seen = state->seen;
    const std::size_t size_before = seen.table.size();
    std::size_t* const indices = candidates.indices.data();
    std::size_t firsts = 0;
    for_each_key_batch(std::span(candidates.hashes), [&](std::span<const std::uint64_t> hashes) {
      const std::size_t* const own = indices + (hashes.data() - candidates.hashes.data());
      insert_batch<key_type>(
          seen.table, hashes.size(), [&](std::size_t i) NUMASTREAM_INLINE { return hashes[i]; },
          [&](std::size_t i, const auto& action) NUMASTREAM_INLINE {
            auto&& item = held[own[i]];
            action(detail::call(std::as_const(key_of), item));
          },
          [&](std::size_t i, bool is_new) NUMASTREAM_INLINE {
            indices[firsts] = own[i];
            firsts += is_new ? 1 : 0;
          });
    });
    keep_to_budget(owned_by_keys<key_type>(seen.table, size_before));
    if (!is_failing) order.leave();
    return emit_each(order, 0, firsts, sink,
                     [&](auto& near, std::size_t i) NUMASTREAM_INLINE { return near(held[indices[i]]); });
  }

  void keep_to_budget(std::size_t newly_owned) {
    seen_keys<key_type>& seen = state->seen;
    note_kept(newly_owned);
    seen.charge.set(seen.table.size_in_bytes() + (seen.owned += newly_owned));
    if (seen.share.allows(3 * seen.share.used())) return;  // A table takes that much while it grows.
    if constexpr (can_spill) {
      seen.partition();
    } else if (seen.share.used() > seen.share.budget()) {
      using blamed = std::conditional_t<partitioned_set<key_type>::can_spill, typename E::value, key_type>;
      refuse_to_spill<blamed>("distinct", seen.share.budget());
    }
  }

  // Resolving reads all keys again, so the backlog is held for twice as long each time.
  [[gnu::noinline]] bool defer([[maybe_unused]] auto& held, [[maybe_unused]] const scratch& candidates,
                               const turn& order, bool is_failing, [[maybe_unused]] auto& sink) {
    if constexpr (can_spill) {
      auto& backlog = state->backlog;
      if (!backlog) {
        state->backlog_writer = &backlog.emplace(1U, state->seen.share, state->seen.owner).waiting().begin_block(0, 0);
      }
      for (const std::size_t index : candidates.indices) paged_elements<E>::add(*state->backlog_writer, held[index]);
      backlog->blocks()[0].size += candidates.indices.size();
      // Repeats count, and so do empty batches, or an endless stream of either would hold the backlog back.
      state->backlog_reads += std::max(held.size(), inner_step);
      const bool may_be_held = order.is_midway() || (state->backlog_spans_blocks && !order.ends_input());
      if (!may_be_held || is_failing || state->backlog_reads >= state->most_backlog_reads) {
        state->most_backlog_reads = std::max(state->most_backlog_reads, 2 * std::exchange(state->backlog_reads, 0));
        backlog->resolve(*state->seen.partitions, key_of, order.ends_input());
        if (!backlog->emit(0, order.at(), sink)) return false;
        backlog.reset();
      }
    }
    if (!is_failing) order.leave();
    return true;
  }

  Key key_of;
  std::shared_ptr<run_state> state{};
};

}  // namespace numastream::detail
