#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <optional>
#include "numastream/detail/exchange/exchange.hpp"
#include "numastream/detail/exchange/group_table.hpp"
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
    NUMASTREAM_INLINE std::size_t operator()(const auto& item) const {
      return partition_of(detail::hash_key(detail::from_page_key(item.key)) << shared_bits, partitions);
    }
    unsigned shared_bits;
    std::size_t partitions;
  };

 public:
  using table = group_table<K, state>;
  using state_item = keyed<page_key<K>, group<state>>;
  using value_item = keyed<page_key<K>, std::conditional_t<has_values, typename Rules::value, group<state>>>;

  /// One worker's way into the exchange. Close one writer before using the other, if the order of items matters.
  struct writers {
    writers(exchange& to, std::size_t seat, unsigned shared_bits = 0)
        : states(to, seat, 0, {shared_bits, to.partitions()}), values(to, seat, 1, {shared_bits, to.partitions()}) {}

    /// These two add a key with what `make()` returns, which may take away the element that the key refers to.
    template <class Found, class Make>
    NUMASTREAM_INLINE void add_group(Found&& key, const Make& make) {
      add_keyed<state_item>(states, std::forward<Found>(key), make);
    }
    template <class Found, class Make>
    NUMASTREAM_INLINE void add_value(Found&& key, const Make& make) {
      add_keyed<value_item>(values, std::forward<Found>(key), make);
    }

    /// Moves a table's groups out, and leaves it to be cleared.
    void take_groups(table& from) {
      values.close();
      for (std::size_t number = 0; number < from.size(); ++number) {
        add_group(from.keys.take(number), [&]() NUMASTREAM_INLINE { return std::move(from.groups[number]); });
      }
    }
    void close() {
      states.close();
      values.close();
    }

    page_writer<state_item, by_hash> states;
    page_writer<value_item, by_hash> values;
  };

  /// Gets each partition's table, or its parts in hash order, on the worker that folded it.
  using consumer = function_ref<void(table& groups, std::size_t partition, std::size_t seat)>;

  /// Collective. `items` is a guess at how many there will be.
  aggregation(const Rules& rules, std::size_t items, std::string_view stage, memory_share& share, const run& owner)
      : rules_(rules),
        what_{kinds, stage},
        items_(std::make_unique<exchange>(what_, exchange::partitions_for(items, share, owner), share, owner)),
        writers_(owner) {}

  writers& writers_of(std::size_t seat) { return writers_.of(seat, *items_, seat); }

  /// Between passes: sends what the workers have written to the ranks that own it, or else to all. Collective.
  void deliver(bool to_every_rank = false) {
    finish_writers(writers_, items_->owner());
    to_every_rank ? items_->deliver_to_every_rank() : items_->deliver();
  }

  /// The bytes of all that has been delivered here.
  [[nodiscard]] std::size_t length() const noexcept { return items_->length(); }

  /// True if that would be several times fewer after `fold_and_keep`, to judge by one partition.
  [[nodiscard]] bool is_repetitive() const {
    constexpr std::size_t most_sampled = 65536;
    key_index sample;
    sample.clear(bits_of(*items_));
    std::size_t items = 0;
    page_reader reader;
    items_->read(items_->first_own_partition(), reader, [&](item_span some) {
      if (sample.size() > most_sampled) return;
      for_each_batch(some, [&](auto batch, std::span<const std::uint64_t> hashes) {
        std::array<std::uint32_t, key_batch> numbers;
        sample.insert(hashes, numbers.data());
        items += batch.size();
      });
    });
    return items >= 8 * sample.size();
  }

  /// Folds what has been delivered, and forgets it.
  void fold(consumer consume) { fold_partitions(*renew(), consume); }

  /// The same, but the groups stay, as the first items of their partitions.
  void fold_and_keep(consumer consume) {
    fold([&](table& groups, std::size_t partition, std::size_t seat) {
      consume(groups, partition, seat);
      writers_of(seat).take_groups(groups);
    });
    finish_writers(writers_, items_->owner());
    items_->deliver_here();
  }

 private:
  static constexpr std::array kinds{&codec_of<state_item>, &codec_of<value_item>};
  static constexpr bool owns_memory = !std::is_trivially_destructible_v<K> || !std::is_trivially_destructible_v<state>;

  /// What a worker reuses from one partition to the next.
  struct workspace {
    table groups;
    page_reader reader;
    std::optional<table_budget> budget;
  };

  /// The rest of a partition whose table grew too large.
  struct split {
    split(const exchange& whole, const page_store::description& what, unsigned shared_bits)
        : parts(what, split_partitions, whole.share(), whole.owner().inner()),
          out(std::in_place, parts, std::size_t{0}, shared_bits) {}

    exchange parts;
    std::optional<writers> out;
  };

  template <class Item, class Found, class Make>
  NUMASTREAM_INLINE static void add_keyed(page_writer<Item, by_hash>& out, Found&& key, const Make& make) {
    if constexpr (has_page_text<Item>) {
      out.add_made(detail::as_text(key), [&](page_text copy) NUMASTREAM_INLINE { return Item{copy, make()}; });
    } else {
      out.add_made([&]() NUMASTREAM_INLINE { return Item{stored_key<K>(std::forward<Found>(key)), make()}; });
    }
  }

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

  template <class Action>
  static void for_each_batch(item_span items, const Action& action) {
    with_typed(items, [&](auto rest) {
      std::array<std::uint64_t, key_batch> hashes;
      while (!rest.empty()) {
        const auto batch = rest.first(std::min(rest.size(), key_batch));
        for (std::size_t i = 0; i < batch.size(); ++i)
          hashes[i] = detail::hash_key(detail::from_page_key(batch[i].key));
        action(batch, std::span<const std::uint64_t>(hashes.data(), batch.size()));
        rest = rest.subspan(batch.size());
      }
    });
  }

  void fold_partitions(const exchange& items, consumer consume) const {
    table_budget::shared tables(items.share(), items.owner());
    per_seat<workspace> workspaces(items.owner());
    items.for_each_partition([&](std::size_t partition, std::size_t seat) {
      workspace& own = workspaces[seat];
      if (!own.budget) own.budget.emplace(tables);
      const table_budget::scope one_partition(*own.budget);
      fold_partition(items, partition, bits_of(items), own, [&](table& groups) { consume(groups, partition, seat); });
    });
  }

  void fold_partition(const exchange& items, std::size_t partition, unsigned shared_bits, workspace& own,
                      function_ref<void(table&)> consume) const {
    own.groups.clear(shared_bits);
    std::unique_ptr<split> rest;
    items.read(partition, own.reader, [&](item_span some) {
      if (rest) return pass_on(some, *rest->out);
      if (fold_items(some, own)) return;
      rest = std::make_unique<split>(items, what_, shared_bits);
      rest->out->take_groups(own.groups);
      own.groups = table();
      own.budget->release();
    });
    if (!rest) {
      if (own.groups.size() > 0) consume(own.groups);
      own.budget->is_overdrawn() ? static_cast<void>(own.groups = table()) : own.groups.clear();
      return own.budget->release();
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
      const auto add_all = [&](auto& writer, page_builder& other) {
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
    table& groups = own.groups;
    const std::size_t kept_before = kept_bytes;
    for_each_batch(items, [&]<class Item>(std::span<Item> batch, std::span<const std::uint64_t> hashes) {
      if constexpr (owns_memory) {
        for (const Item& each : batch) note_kept(weight_of(each));
      }
      const auto with_key = [&](std::size_t i, const auto& action)
                                NUMASTREAM_INLINE { action(std::move(detail::from_page_key(batch[i].key))); };
      std::array<std::uint32_t, key_batch> numbers;
      groups.keys.insert(hashes, with_key, numbers.data());
      update(groups, batch, numbers.data());
    });
    const auto weigh = [&] { return groups.template contents_bytes<true, false>(); };
    return own.budget->admits(groups.keys.index(), groups.size_in_bytes(), kept_bytes - kept_before, weigh);
  }

  template <class Item>
  static std::size_t weight_of(const Item& item) {
    if constexpr (has_page_text<Item>) return item_format<Item>::owned_by(item) + item.key.view.size();
    return item_format<Item>::owned_by(item);
  }

  template <class Item>
  void update(table& groups, std::span<Item> batch, const std::uint32_t* numbers) const {
    constexpr bool is_state = std::same_as<Item, state_item>;
    // Whether a key is new cannot be predicted, so where it can, this starts the new groups first and does not ask.
    constexpr bool starts_first = !Rules::unique && (!is_state || std::is_empty_v<state>);
    if constexpr (starts_first && std::is_trivially_copyable_v<state> && std::copyable<state>) {
      groups.groups.resize(groups.keys.size(), {unknown_place, rules_.start()});
    } else if constexpr (starts_first) {
      while (groups.size() < groups.keys.size()) groups.groups.push_back({unknown_place, rules_.start()});
    }
    for (Item& item : batch) {
      const std::size_t number = *numbers++;
      if constexpr (!starts_first) {
        if (number < groups.size()) {
          if constexpr (Rules::unique) rules_.refuse_duplicate(groups.keys.take(number));
        } else if constexpr (is_state) {
          groups.groups.push_back(std::move(item.value));
          continue;
        } else {
          groups.groups.push_back({unknown_place, rules_.start()});
        }
      }
      group<state>& found = groups.groups[number];
      if constexpr (is_state) {
        found.first = std::min(found.first, item.value.first);
        rules_.merge(found.state, std::move(item.value.state));
      } else {
        rules_.add(found.state, std::move(item.value));
      }
    }
  }

  const Rules& rules_;
  page_store::description what_;
  std::unique_ptr<exchange> items_;
  made_per_seat<writers> writers_;
};

}  // namespace numastream::detail
