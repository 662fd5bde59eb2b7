#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/deferred_add.hpp"
#include "numastream/detail/exchange/aggregation.hpp"
#include "numastream/detail/exchange/table_policy.hpp"
#include "numastream/grouped_map.hpp"

namespace numastream::detail {

/// The collector of each group, as the rules of an aggregation. With `Unique`, a key may come only once.
template <fold Fold, bool Unique>
struct group_rules {
  using state = state_of<Fold>;
  using value = typename deferred_add<Fold>::value;
  static constexpr bool unique = Unique;

  template <collector Collector>
  group_rules(Collector recipe) : downstream(std::move(recipe).operator Fold()) {}

  [[nodiscard]] state start() const { return downstream.start(); }
  NUMASTREAM_INLINE void merge(state& earlier, state&& later) const { downstream.merge(earlier, std::move(later)); }
  template <class Value>
  NUMASTREAM_INLINE void add(state& so_far, Value&& later) const {
    deferred_add<Fold>::add(downstream, so_far, std::forward<Value>(later));
  }
  [[noreturn]] static void refuse_duplicate(const auto& key) {
    throw error("to_map met the key" + key_in_message(key) + " twice: give it a merge function, or use grouping_by");
  }

  Fold downstream;
};

/// One worker's side of a grouping. Elements go into a small table while that pays, and otherwise straight to the
/// exchange, as the table's groups do in the end.
///
/// If the order of elements cannot show in the result, the table lasts from block to block. Otherwise each block
/// starts afresh, and every decision depends on that block's elements alone, so the bits are the same on any worker.
template <class K, fold Fold, bool Unique>
class worker_groups {
  using rules = group_rules<Fold, Unique>;
  using state = state_of<Fold>;

 public:
  using all_groups = aggregation<K, rules>;
  using direct_writer_type =
      std::conditional_t<defers_add<Fold>, typename all_groups::value_writer, typename all_groups::state_writer>;
  static constexpr bool owns_memory = !std::is_trivially_destructible_v<K> || !std::is_trivially_destructible_v<state>;

  worker_groups(const rules& how, bool is_order_free, memory_share& share, const run& owner)
      : policy_(entry_bytes, keeps_elements<state> || Unique),
        table_(all_groups::template make_table<slot_by::key>(how)),
        rules_(how),
        is_order_free_(is_order_free),
        share_(share),
        seats_(owner.seats()),
        charge_(&share) {}

  void begin_block(typename all_groups::writers& out, const block& at) {
    out_ = &out;
    const std::uint64_t first_place = std::uint64_t{at.index} << 32U;
    const bool had_only_places = has_only_places_;
    has_only_places_ = may_have_only_places && !is_order_free_ && at.hi - at.lo < least_block_for_containers;
    // A key's first place would be wrong after going back, as when stealing from another node.
    if (first_place < next_place_ || had_only_places != has_only_places_) flush();
    if (is_order_free_) {
      policy_.note_positions(at.hi - at.lo);
    } else {
      out.states.begin_block(at);
      out.values.begin_block(at);
      if (!had_only_places || !has_only_places_) policy_.restart();
    }
    next_place_ = first_place;
  }
  void end_block() {
    tune_table();
    if (!is_order_free_ && !has_only_places_) flush();
  }

  template <class Key, class Item>
  NUMASTREAM_INLINE void add(Key&& key, Item&& item) {
    if constexpr (may_have_only_places) {
      if (has_only_places_) {
        if (unweighed_ > weighing_interval_) [[unlikely]]
          weigh();
        state_for(std::as_const(key));
        return send(direct_writer(), std::forward<Key>(key), std::forward<Item>(item));
      }
    }
    state* const found = state_for(std::forward<Key>(key));
    // NOLINTNEXTLINE(bugprone-use-after-move): a key that has no state has not been taken.
    if (found == nullptr) return send(direct_writer(), std::forward<Key>(key), std::forward<Item>(item));
    if constexpr (std::is_trivially_destructible_v<state>) {
      rules_.downstream.add(*found, std::forward<Item>(item));
    } else {
      // The library's containers report their growth. A user's own state is taken to keep the element.
      unweighed_ += sizeof item + detail::heap_bytes<false, true>(item);
      const std::size_t before = kept_bytes;
      rules_.downstream.add(*found, std::forward<Item>(item));
      unweighed_ += kept_bytes - before;
    }
    if constexpr (owns_memory) {
      if (unweighed_ > weighing_interval_) [[unlikely]]
        weigh();
    }
  }

  /// Returns `loop(adder)`, where `adder(key, element)` does what `add` does. With integer keys and plain states that
  /// is so few instructions that it pays to have a loop for each mode, with its state in registers.
  template <class Loop>
  NUMASTREAM_INLINE bool with_adder(const Loop& loop) {
    tune_table();
    if constexpr (!fits_in_slots<K, group<state>> || Unique) {
      return loop([this]<class Key, class Item>(Key&& key, Item&& item)
                      NUMASTREAM_INLINE { add(std::forward<Key>(key), std::forward<Item>(item)); });
    } else if (policy_.is_bypassed()) {
      typename direct_writer_type::handle out(direct_writer());
      return loop([&]<class Item>(K key, Item&& item) NUMASTREAM_INLINE {
        if constexpr (std::is_lvalue_reference_v<Item>) prefetch_ahead_of(item);
        send(out, key, std::forward<Item>(item));
      });
    } else {
      auto search = table_.search_quickly();
      std::size_t hits = 0;
      const bool more = loop([&, &fold = rules_.downstream]<class Item>(K key, Item&& item) NUMASTREAM_INLINE {
        if (group<state>* const found = search(key)) [[likely]] {
          ++hits;
          return fold.add(found->state, std::forward<Item>(item));
        }
        policy_.note_hits(std::exchange(hits, 0));
        add_slowly(key, std::forward<Item>(item));
        search = table_.search_quickly();
      });
      policy_.note_hits(hits);
      return more;
    }
  }

  /// Moves the table's groups into the exchange, after the last block.
  void finish(typename all_groups::writers& out) {
    // The writer of states spreads its page over all partitions, which a few groups would hardly fill.
    if (is_order_free_) return out.take_groups(table_, out.combined);
    out_ = &out;
    flush();
  }

 private:
  void flush() {
    if (table_.size() > 0) {
      out_->values.close();
      out_->take_groups(table_, out_->states);
    }
    unweighed_ = 0;
    weighing_interval_ = least_interval;
    charge_.set(table_.size_in_bytes());
  }

  static constexpr std::size_t entry_bytes = 32 + (integer_key<K> ? 0 : sizeof(K)) + sizeof(group<state>);
  static constexpr std::size_t least_interval = std::size_t{256} << 10U;

  // A short block has too few elements per key to pay for a container each. They all go straight to the exchange, and
  // the table lasts, with empty states that only say where each key came first.
  static constexpr bool may_have_only_places =
      keeps_elements<state> && defers_add<Fold> && (std::is_trivially_copyable_v<K> || std::same_as<K, std::string>);
  static constexpr std::size_t least_block_for_containers = 65536;

  NUMASTREAM_INLINE void tune_table() {
    if (policy_.is_much_used(table_.size())) table_.make_sparse();
  }

  direct_writer_type& direct_writer() const noexcept {
    if constexpr (defers_add<Fold>) {
      return out_->values;
    } else {
      return out_->states;
    }
  }

  template <class Item>
  [[gnu::noinline]] void add_slowly(K key, Item&& item) {
    add(key, std::forward<Item>(item));
  }

  // Null if the element is to go straight to the exchange.
  template <class Key>
  NUMASTREAM_INLINE state* state_for(Key&& key) {
    if (policy_.is_bypassed()) return nullptr;
    const std::uint64_t hash = detail::hash_key(key);
    group<state>* const found = table_.find(key, hash);
    if (found == nullptr) [[unlikely]]
      return on_miss(std::forward<Key>(key), hash);
    if constexpr (Unique) rules::refuse_duplicate(key);
    policy_.note_hits(1);
    return &found->state;
  }

  template <class Key>
  [[gnu::noinline]] state* on_miss(Key&& key, std::uint64_t hash) {
    using verdict = table_policy::verdict;
    const verdict next = policy_.on_miss(table_.size());
    if (next == verdict::empty_and_insert || next == verdict::give_up) flush();
    if (next == verdict::pass_by || next == verdict::give_up) {
      if constexpr (defers_add<Fold>) out_->states.close();
      return nullptr;
    }
    if constexpr (sizeof(state) > 256) note_kept(2 * sizeof(state));
    group<state>& added = table_.add(std::forward<Key>(key), hash, {next_place_, rules_.start()});
    if constexpr (!std::is_trivially_destructible_v<K>) {
      unweighed_ += detail::heap_bytes<true, true>(table_.entries().back().key);
    }
    // The place stays within its block's, however many keys that has.
    if (static_cast<std::uint32_t>(next_place_ + 1) != 0) ++next_place_;
    return &added.state;
  }

  template <class Key, class Item>
  NUMASTREAM_INLINE void send(auto& out, Key&& key, Item&& item) const {
    send_keyed<K>(out, std::forward<Key>(key), [&]() NUMASTREAM_INLINE {
      if constexpr (defers_add<Fold>) {
        return deferred_add<Fold>::value_of(rules_.downstream, std::forward<Item>(item));
      } else {
        group<state> alone{unknown_place, rules_.start()};
        rules_.downstream.add(alone.state, std::forward<Item>(item));
        return alone;
      }
    });
  }

  // Only the exchange can spill, so a table whose states have grown is emptied into that.
  [[gnu::noinline]] void weigh() {
    constexpr std::size_t usual_growth = std::size_t{2} << 20U;
    const std::size_t growth = is_order_free_ ? share_.at_most(32 * usual_growth, 16 * seats_) : usual_growth;
    const std::size_t as_started = 2 * table_.size() * detail::heap_bytes<true, true>(rules_.start());
    const std::size_t weight = contents_bytes<true, true>(table_);
    if (weight > as_started + growth) return flush();
    note_kept(std::min(weight, as_started) / 2);
    charge_.set(table_.size_in_bytes() + weight + (weight / 2));
    unweighed_ = 0;
    weighing_interval_ = std::max(least_interval, weight / 2);
  }

  table_policy policy_;
  table_of<K, group<state>, slot_by::key> table_;
  typename all_groups::writers* out_ = nullptr;
  const rules& rules_;
  std::uint64_t next_place_ = 0;
  std::size_t unweighed_ = 0;  // A guess at what keys and states have gained since they were last weighed.
  std::size_t weighing_interval_ = least_interval;
  bool is_order_free_;
  bool has_only_places_ = false;
  const memory_share& share_;
  std::size_t seats_;
  memory_charge charge_;
};

}  // namespace numastream::detail
