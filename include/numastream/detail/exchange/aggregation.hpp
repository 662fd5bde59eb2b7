#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/exchange/exchange.hpp"
#include "numastream/detail/exchange/group.hpp"
#include "numastream/detail/exchange/record_scatter.hpp"
#include "numastream/detail/exchange/table_budget.hpp"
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

/// A hash aggregation, which is what grouping and `distinct` are. Workers send keys through an exchange, with partial
/// states or single values. Each partition is then folded into a table that fits a core's cache, a key's items in
/// encounter order. A table that outgrows the budget is split again, by the next bits of the hash.
///
/// So no result depends on the number of partitions or on when they are folded, nor on the budget, workers or ranks.
template <class K, aggregation_rules Rules>
class aggregation {
  using state = typename Rules::state;
  static constexpr bool has_values = !std::is_void_v<typename Rules::value>;
  static constexpr std::size_t split_partitions = 32;

  struct by_hash {
    by_hash(const exchange& to, unsigned shared_bits) noexcept
        : shift(std::min(64 - shared_bits - bits_of(to), 63U)), mask(to.partitions() - 1) {}
    NUMASTREAM_INLINE std::size_t operator()(const auto& item) const { return (hash_of(item) >> shift) & mask; }

    unsigned shift;
    std::size_t mask;
  };

 public:
  using table = table_of<K, group<state>>;
  using state_item = keyed<page_key<K>, group<state>>;
  using value_item = keyed<page_key<K>, std::conditional_t<has_values, typename Rules::value, group<state>>>;

  using state_writer = scatter_writer<state_item, by_hash>;
  using value_writer = scatter_writer<value_item, by_hash>;

  /// Adds a key with what `make()` returns to one of those, or its `handle`. That may take away the element that the
  /// key refers to.
  template <class Found, class Make>
  NUMASTREAM_INLINE static void send(auto& out, Found&& key, const Make& make) {
    using item = keyed<page_key<K>, decltype(make())>;
    if constexpr (has_page_text<item>) {
      out.add_made(detail::as_text(key), [&](page_text copy) NUMASTREAM_INLINE { return item{copy, make()}; });
    } else {
      out.add_made([&]() NUMASTREAM_INLINE { return item{to_page_key<K>(std::forward<Found>(key)), make()}; });
    }
  }

  /// One worker's way into the exchange. Close one writer before using the other, if the order of items matters.
  struct writers {
    writers(exchange& to, std::size_t seat, unsigned shared_bits = 0)
        : states(to, seat, 0, {to, shared_bits}),
          values(to, seat, 1, {to, shared_bits}),
          folded(to, seat, 0, {to, shared_bits}) {}

    /// Empties a table into `states` or `folded`.
    static void take_groups(auto& from, auto& out) {
      from.drain([&]<class Key>(Key&& key, group<state>& taken) NUMASTREAM_INLINE {
        send(out, std::forward<Key>(key), [&]() NUMASTREAM_INLINE { return std::move(taken); });
      });
    }
    void close() {
      folded.close();
      states.close();
      values.close();
    }

    state_writer states;
    value_writer values;
    page_writer<state_item, by_hash> folded;  ///< For groups that come one partition after another.
  };

  /// Gets each partition's table, or its parts in hash order, on the worker that folded it. It must drain the table.
  using consumer = function_ref<void(table& groups, std::size_t partition, std::size_t seat)>;

  static constexpr bool can_spill = item_format<state_item>::is_writable() && item_format<value_item>::is_writable();

  /// Collective. `items` is a guess at how many there will be. If they cannot spill, they count as part of the result.
  aggregation(const Rules& rules, std::size_t items, std::string_view stage, memory_share& share, const run& owner)
      : rules_(rules),
        what_{kinds, stage, can_spill ? page_store::role::working_data : page_store::role::result},
        items_(std::make_unique<exchange>(what_, exchange::partitions_for(items, share, owner), share, owner)),
        writers_(owner) {}

  template <slot_by By = slot_by::hash>
  [[nodiscard]] static table_of<K, group<state>, By> make_table(const Rules& rules) {
    return detail::make_table<K, group<state>, By>([&] { return group<state>{unknown_place, rules.start()}; });
  }

  writers& writers_of(std::size_t seat) { return writers_.of(seat, *items_, seat); }

  /// Between passes: sends what the workers have written to the ranks that own it, or else to all. Collective.
  void deliver(bool to_every_rank = false) {
    finish_writers(writers_, items_->owner());
    to_every_rank ? items_->deliver_to_every_rank() : items_->deliver();
  }

  /// The bytes of all that has been delivered here.
  [[nodiscard]] std::size_t length() const noexcept { return items_->length(); }

  /// True if `fold_again` would leave several times fewer items, to judge by one partition.
  [[nodiscard]] bool is_repetitive() const {
    constexpr std::size_t most_sampled = 65536;
    hash_table<bool> sample(false);
    sample.skip_bits(bits_of(*items_));
    std::size_t items = 0;
    page_reader reader;
    items_->read(items_->first_own_partition(), reader, [&](item_span some) {
      if (sample.size() > most_sampled) return;
      with_typed(some, [&](auto typed) {
        sample.update_each(typed.size(), [&](std::size_t i) { return hash_of(typed[i]); }, [](auto&&... /*found*/) {});
      });
      items += some.size;
    });
    return items >= 8 * sample.size();
  }

  /// Folds what has been delivered, and forgets it.
  void fold(consumer consume) { fold_partitions(*renew(), consume); }

  /// The same, but `consume` gives the groups that are to stay to `writers_of` its seat. They come before later items.
  void fold_again(consumer consume) {
    fold(consume);
    finish_writers(writers_, items_->owner());
    items_->deliver_here();
  }

 private:
  static constexpr std::array kinds{&codec_of<state_item>, &codec_of<value_item>};

  /// What a worker reuses from one partition to the next.
  struct workspace {
    workspace(const Rules& rules, table_budget::shared& all) : groups(make_table(rules)), budget(all) {}

    table groups;
    page_reader reader;
    table_budget budget;
  };

  /// The rest of a partition whose table grew too large.
  struct split {
    split(const exchange& whole, const page_store::description& what, unsigned shared_bits)
        : parts(what, split_partitions, whole.share(), whole.owner().inner()),
          out(std::in_place, parts, std::size_t{0}, shared_bits) {}

    exchange parts;
    std::optional<writers> out;
  };

  static unsigned bits_of(const exchange& items) noexcept {
    return static_cast<unsigned>(std::countr_zero(items.partitions()));
  }

  std::unique_ptr<exchange> renew() {
    return std::exchange(items_,
                         std::make_unique<exchange>(what_, items_->partitions(), items_->share(), items_->owner()));
  }

  template <class Action>
  static void with_typed(item_span items, const Action& action) {
    if constexpr (has_values) {
      if (items.kind == 1) return action(items.as<value_item>());
    }
    action(items.as<state_item>());
  }

  NUMASTREAM_INLINE static std::uint64_t hash_of(const auto& item) { return detail::hash_page_key(item.key); }

  void fold_partitions(const exchange& items, consumer consume) const {
    table_budget::shared tables(items.share(), items.length() / items.partitions(), items.owner());
    made_per_seat<workspace> workspaces(items.owner());
    items.for_each_partition([&](std::size_t partition, std::size_t seat) {
      workspace& own = workspaces.of(seat, rules_, tables);
      const table_budget::scope one_partition(own.budget);
      fold_partition(items, partition, bits_of(items), own, [&](table& groups) { consume(groups, partition, seat); });
    });
  }

  void fold_partition(const exchange& items, std::size_t partition, unsigned shared_bits, workspace& own,
                      function_ref<void(table&)> consume) const {
    own.groups.skip_bits(shared_bits);
    std::unique_ptr<split> rest;
    items.read(partition, own.reader, [&](item_span some) {
      if (rest) return pass_on(some, *rest->out);
      if (fold_items(some, own)) return;
      rest = std::make_unique<split>(items, what_, shared_bits);
      writers::take_groups(own.groups, rest->out->folded);
      rest->out->close();
      own.groups = make_table(rules_);
      own.budget.release();
    });
    if (!rest) {
      if (own.groups.size() > 0) consume(own.groups);
      if (own.budget.is_overdrawn()) own.groups = make_table(rules_);
      return own.budget.release();
    }
    rest->out->close();
    rest->out.reset();
    rest->parts.deliver_here();
    for (std::size_t part = 0; part < split_partitions; ++part) {
      fold_partition(rest->parts, part, shared_bits + bits_of(rest->parts), own, consume);
    }
  }

  static void pass_on(item_span items, writers& out) {
    with_typed(items, [&]<class Item>(std::span<Item> typed) {
      const auto add_all = [&](auto& writer, ordered_writer& other) {
        other.close();
        for (Item& each : typed) writer.add(std::move(each));
      };
      if constexpr (std::same_as<Item, state_item>) {
        add_all(out.states, out.values);
      } else {
        add_all(out.values, out.states);
      }
    });
  }

  /// False if the table must now be split.
  bool fold_items(item_span items, workspace& own) const {
    const std::size_t kept_before = kept_bytes;
    with_typed(items, [&]<class Item>(std::span<Item> rest) {
      while (!rest.empty()) {
        const std::size_t count = std::min(rest.size(), key_batch);
        fold_batch(own.groups, std::exchange(rest, rest.subspan(count)).first(count));
      }
    });
    return own.budget.admits(own.groups, kept_bytes - kept_before,
                             [&] { return contents_bytes<true, false>(own.groups); });
  }

  template <class Item>
  void fold_batch(table& groups, std::span<Item> batch) const {
    if constexpr (fits_in_slots<K, group<state>>) {
      const auto update = [&, items = batch.data()](std::size_t i, group<state>& found, bool is_new) NUMASTREAM_INLINE {
        // Whether a key is new cannot be predicted, so where a blank group will do, this does not ask.
        if constexpr (std::same_as<Item, state_item> && !std::is_empty_v<state>) {
          if (is_new) return static_cast<void>(found = items[i].value);
        }
        if constexpr (Rules::unique) {
          if (!is_new) rules_.refuse_duplicate(detail::from_page_key(items[i].key));
        }
        extend(found, items[i]);
      };
      groups.update_each(
          batch.size(), [items = batch.data()](std::size_t i) NUMASTREAM_INLINE { return hash_of(items[i]); }, update);
    } else {
      std::array<std::uint64_t, key_batch> hashes;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        hashes[i] = hash_of(batch[i]);
      }
      groups.prefetch({hashes.data(), batch.size()});
      for (std::size_t i = 0; i < batch.size(); ++i) fold_item(groups, batch[i], hashes[i]);
    }
  }

  template <class Item>
  NUMASTREAM_INLINE void fold_item(table& groups, Item& item, std::uint64_t hash) const {
    if constexpr (!std::is_trivially_destructible_v<Item>) note_kept(item_format<Item>::owned_by(item));
    auto&& key = detail::from_page_key(item.key);
    if (group<state>* const found = groups.find(key, hash)) {
      if constexpr (Rules::unique) rules_.refuse_duplicate(key);
      return extend(*found, item);
    }
    if constexpr (has_page_text<Item>) note_kept(key.size());
    if constexpr (std::same_as<Item, state_item>) {
      groups.add(std::move(key), hash, std::move(item.value));
    } else {
      extend(groups.add(std::move(key), hash, {unknown_place, rules_.start()}), item);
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
  page_store::description what_;
  std::unique_ptr<exchange> items_;
  made_per_seat<writers> writers_;
};

}  // namespace numastream::detail
