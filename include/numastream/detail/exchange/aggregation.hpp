#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/exchange/group.hpp"
#include "numastream/detail/exchange/hash_partitions.hpp"
#include "numastream/detail/exchange/record_scatter.hpp"
#include "numastream/detail/memory/room_watch.hpp"

namespace numastream::detail {

/// How an aggregation combines what it is told about a key. `merge(earlier, later)` joins two states. A `value` is what
/// one element adds to a state, by `add(state, value)`, or `void` if each element comes as a state of its own.
/// Where `unique`, `refuse_duplicate(key)` is called if a key comes twice.
template <class R>
concept aggregation_rules = requires(const R& rules, typename R::state& state) {
  typename R::value;
  { R::unique } -> std::convertible_to<bool>;
  rules.merge(state, std::move(state));
};

/// A hash aggregation. Workers send keys through an exchange, with partial states or single values. Each partition is
/// then folded into a table that fits a core's cache, a key's items in encounter order.
///
/// So no result depends on the number of partitions or on when they are folded, nor on the budget, workers or ranks.
template <class K, aggregation_rules Rules>
class aggregation {
  using state = typename Rules::state;
  static constexpr bool has_values = !std::is_void_v<typename Rules::value>;

 public:
  using table = table_of<K, group<state>>;
  using state_item = keyed<page_key<K>, group<state>>;
  using value_item = keyed<page_key<K>, std::conditional_t<has_values, typename Rules::value, group<state>>>;

  using state_writer = scatter_writer<state_item, by_hash>;
  using value_writer = scatter_writer<value_item, by_hash>;

  /// One worker's way into the exchange. Close one writer before using the other, if the order of items matters.
  struct writers {
    writers(exchange& to, std::size_t seat, by_hash partition_of)
        : states(to, seat, 0, partition_of), values(to, seat, 1, partition_of), combined(to, seat, 0, partition_of) {}

    /// Empties a table into `states` or `combined`.
    static void take_groups(auto& from, auto& out) {
      from.drain([&]<class Key>(Key&& key, group<state>& taken) NUMASTREAM_INLINE {
        send_keyed<K>(out, std::forward<Key>(key), [&]() NUMASTREAM_INLINE { return std::move(taken); });
      });
    }
    void close() {
      combined.close();
      states.close();
      values.close();
    }

    state_writer states;
    value_writer values;
    page_writer<state_item, by_hash> combined;  ///< For a few groups, or those that come one partition after another.
  };

  /// Gets each partition's table, or its parts in hash order, on the worker that folded it. It must drain the table.
  using consumer = function_ref<void(table& groups, std::size_t partition, std::size_t seat)>;

  static constexpr bool can_spill = item_format<state_item>::is_writable() && item_format<value_item>::is_writable();

  /// Collective. `items` is a guess at how many there will be. If they cannot spill, they count as part of the result.
  aggregation(const Rules& rules, std::size_t items, std::string_view stage, memory_share& share, const run& owner)
      : rules_(rules),
        items_(std::make_unique<exchange>(page_store::description{kinds, stage, purpose},
                                          exchange::partitions_for(items, sizeof(state_item), share, owner), share,
                                          owner)),
        writers_(owner) {}

  template <slot_by By = slot_by::hash>
  [[nodiscard]] static table_of<K, group<state>, By> make_table(const Rules& rules) {
    return detail::make_table<K, group<state>, By>([&] { return group<state>{unknown_place, rules.start()}; });
  }

  writers& writers_of(std::size_t seat) { return writers_.of(seat, *items_, seat, by_hash(*items_)); }

  /// Between passes: sends what the workers have written to the ranks that own it, or else to all. Collective.
  void deliver(bool to_every_rank = false) {
    finish_writers(writers_, items_->owner());
    to_every_rank ? items_->deliver_to_every_rank() : items_->deliver();
  }

  /// The bytes of all that has been delivered here.
  [[nodiscard]] std::size_t length() const noexcept { return items_->length(); }

  /// True if `fold_again` would leave several times fewer items.
  [[nodiscard]] bool is_repetitive() const {
    const sample seen = sample_one_partition();
    return seen.items >= 8 * seen.keys;
  }

  /// Folds what has been delivered, and forgets it.
  void fold(consumer consume) {
    const bool has_stripes = items_->partitions() > 1 && items_->owner().chooses_stripes(std::nullopt);
    const std::size_t groups = has_stripes ? sample_one_partition().keys * items_->own_partitions().size() : 0;
    const auto make = [&](std::size_t seat) -> std::unique_ptr<partition_table> {
      return std::make_unique<group_table>(rules_, consume, seat);
    };
    fold_partitions(renew(items_), make, groups);
  }

  /// The same, but `consume` gives the groups that are to stay to `writers_of` its seat. They come before later items.
  void fold_again(consumer consume) {
    fold(consume);
    finish_writers(writers_, items_->owner());
    items_->deliver_here();
  }

 private:
  static constexpr std::array kinds{&codec_of<state_item>, &codec_of<value_item>};
  static constexpr page_store::role purpose = can_spill ? page_store::role::working_data : page_store::role::result;

  template <class Action>
  static void with_typed(item_span items, const Action& action) {
    if constexpr (has_values) {
      if (items.kind == 1) return action(items.as<value_item>());
    }
    action(items.as<state_item>());
  }

  struct sample {
    std::size_t items = 0;
    std::size_t keys = 0;
  };

  [[nodiscard]] sample sample_one_partition() const {
    constexpr std::size_t most_keys = 65536;
    hash_table<bool> hashes(false);
    hashes.skip_bits(items_->partition_bits());
    std::size_t items = 0;
    page_reader reader;
    items_->read(items_->own_partitions().lo, reader, [&](item_span some) {
      if (hashes.size() > most_keys) return;
      with_typed(some, [&](auto typed) {
        hashes.update_each(
            typed.size(), [&](std::size_t i) { return hash_of_item(typed[i]); }, [](auto&&... /*found*/) {});
      });
      items += some.size;
    });
    return {items, hashes.size()};
  }

  class group_table final : public partition_table {
   public:
    group_table(const Rules& rules, consumer consume, std::size_t seat)
        : rules_(rules), groups_(make_table(rules)), consume_(consume), seat_(seat) {}

    void begin(std::size_t partition, unsigned shared_bits) override {
      partition_ = partition;
      groups_.skip_bits(shared_bits);
    }
    bool fold(item_span items, table_budget& budget) override {
      const std::size_t kept_before = kept_bytes;
      with_typed(items, [&]<class Item>(std::span<Item> all) {
        for_each_key_batch(all, [&](std::span<Item> batch) { fold_batch(batch); });
      });
      return budget.admits(groups_, kept_bytes - kept_before, [&] { return contents_bytes<true, false>(groups_); });
    }
    void finish() override {
      if (groups_.size() > 0) consume_(groups_, partition_, seat_);
    }
    void free_memory() override { groups_ = make_table(rules_); }

    void begin_split(exchange& parts, by_hash part_of) override {
      split_.emplace(parts, std::size_t{0}, part_of);
      writers::take_groups(groups_, split_->combined);
      split_->close();
    }
    void pass_on(item_span items) override {
      with_typed(items, [&]<class Item>(std::span<Item> typed) {
        const auto add_all = [&](auto& writer, ordered_writer& other) {
          other.close();
          for (Item& each : typed) writer.add(std::move(each));
        };
        if constexpr (std::same_as<Item, state_item>) {
          add_all(split_->states, split_->values);
        } else {
          add_all(split_->values, split_->states);
        }
      });
    }
    void end_split() override {
      split_->close();
      split_.reset();
    }

   private:
    template <class Item>
    void fold_batch(std::span<Item> batch) {
      if constexpr (fits_in_slots<K, group<state>>) {
        const auto update = [&, items = batch.data()](std::size_t i, group<state>& found, bool is_new)
                                NUMASTREAM_INLINE {
                                  // Whether a key is new cannot be predicted, so where a blank group will do, this does
                                  // not ask.
                                  if constexpr (std::same_as<Item, state_item> && !std::is_empty_v<state>) {
                                    if (is_new) return static_cast<void>(found = items[i].value);
                                  }
                                  if constexpr (Rules::unique) {
                                    if (!is_new) rules_.refuse_duplicate(detail::from_page_key(items[i].key));
                                  }
                                  extend(found, items[i]);
                                };
        groups_.update_each(
            batch.size(), [items = batch.data()](std::size_t i) NUMASTREAM_INLINE { return hash_of_item(items[i]); },
            update);
      } else {
        std::array<std::uint64_t, key_batch> hashes;
        for (std::size_t i = 0; i < batch.size(); ++i) {
          hashes[i] = hash_of_item(batch[i]);
        }
        groups_.prefetch({hashes.data(), batch.size()});
        for (std::size_t i = 0; i < batch.size(); ++i) fold_item(batch[i], hashes[i]);
      }
    }

    template <class Item>
    NUMASTREAM_INLINE void fold_item(Item& item, std::uint64_t hash) {
      if constexpr (!std::is_trivially_destructible_v<Item>) note_kept(item_format<Item>::owned_by(item));
      auto&& key = detail::from_page_key(item.key);
      if (group<state>* const found = groups_.find(key, hash)) {
        if constexpr (Rules::unique) rules_.refuse_duplicate(key);
        return extend(*found, item);
      }
      if constexpr (has_page_text<Item>) note_kept(key.size());
      if constexpr (std::same_as<Item, state_item>) {
        groups_.add(std::move(key), hash, std::move(item.value));
      } else {
        extend(groups_.add(std::move(key), hash, {unknown_place, rules_.start()}), item);
      }
    }

    template <class Item>
    NUMASTREAM_INLINE void extend(group<state>& found, Item& item) const {
      if constexpr (std::same_as<Item, state_item>) {
        found.first = std::min(found.first, item.value.first);
        rules_.merge(found.state, std::move(item.value.state));
      } else {
        rules_.add(found.state, std::move(item.value));
      }
    }

    const Rules& rules_;
    table groups_;
    consumer consume_;
    std::size_t seat_;
    std::size_t partition_ = 0;
    std::optional<writers> split_;
  };

  const Rules& rules_;
  std::unique_ptr<exchange> items_;
  made_per_seat<writers> writers_;
};

}  // namespace numastream::detail
