#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/groups/keyed_bytes.hpp"
#include "numastream/detail/collectors/groups/overflow_keeper.hpp"
#include "numastream/detail/collectors/groups/seeds.hpp"
#include "numastream/detail/keys/key_sketch.hpp"
#include "numastream/detail/keys/numbering.hpp"
#include "numastream/grouped_map.hpp"

namespace numastream::detail {

/// What a worker reuses from one partition to the next.
struct folding_space {
  std::vector<std::uint64_t> hashes;
  hash_numbering numbering;
  bytes serialised;
};

/// Makes a grouping's overflow batches, and folds them a partition at a time. With `Unique`, a key may come only once.
template <class K, fold Downstream, bool Unique>
class group_folder : public delegating_fold<Downstream> {
  using kind = overflow_batch::kind;

 public:
  using key_type = K;
  using group_state = state_of<Downstream>;
  using seeds = seeding<Downstream>;
  using entry = keyed<K, group_state>;
  using sown = keyed<K, typename seeds::seed>;
  static constexpr bool unique = Unique;
  static constexpr bool has_small_seeds =
      !std::same_as<sown, entry> || (std::is_trivially_copyable_v<group_state> && sizeof(group_state) <= 32);

  using delegating_fold<Downstream>::delegating_fold;

  static void refuse_duplicate([[maybe_unused]] const auto& key) {
    if constexpr (Unique) {
      throw error("to_map met the key" + key_in_message(key) + " twice: give it a merge function, or use grouping_by");
    }
  }

  /// Takes in an entry or a seed from later in the stream.
  template <class Item>
  void absorb(group_table<K, group_state>& groups, Item& later) const {
    const std::uint64_t hash = detail::hash_key(later.key);
    if (entry* earlier = groups.find(later.key, hash)) {
      extend(*earlier, later);
    } else {
      groups.add(sprout(later), hash);
    }
  }

  /// Moves entries or seeds into a batch, and shows the sketch their keys.
  template <class Item>
  std::shared_ptr<overflow_batch> set_aside(std::vector<Item>& items, partition_sort& order, key_sketch& keys) const {
    const auto array = std::make_shared<item_array<Item>>(keeper.allocate(items.size() * sizeof(Item), alignof(Item)));
    order.count(items.size(), overflow_partitions, [from = items.data(), to = array->data()](std::size_t i) {
      __builtin_prefetch(to + i, 1);  // In order, which the writes will not be.
      return detail::hash_key(from[i].key);
    });
    array->move_from(items, order);
    items.clear();
    for (const Item& each : array->all().first(order.size_of(0))) keys.add(detail::hash_key(each.key));

    overflow_batch batch{.holds = std::same_as<Item, entry> ? kind::entries : kind::seeds,
                         .owners = {array},
                         .resident_bytes = size_of_keyed(array->all())};
    for (std::size_t part = 0; part < overflow_partitions; ++part) {
      batch.slices[part] = slice_of(array->data() + order.start_of(part), order.size_of(part));
    }
    return keep(std::move(batch));
  }

  std::shared_ptr<overflow_batch> keep(overflow_batch batch) const {
    return keeper.keep(std::move(batch), {writer{*this}, settler{*this}});
  }
  void relieve() const { keeper.relieve({writer{*this}, settler{*this}}); }

  static void write_items(kind holds, overflow_batch::slice items, bytes& out, std::size_t budget) {
    visit(holds, items, [&](auto typed) { put_keyed(out, typed, budget); });
  }

  /// One entry for each key of a partition, moved out of the batches. Different partitions may be folded at once.
  std::vector<entry> fold_partition(const overflow_batches& batches, std::size_t part, folding_space& space) const {
    std::vector<piece> pieces;
    pieces.reserve(batches.size());
    for (const std::shared_ptr<overflow_batch>& batch : batches) {
      if (batch->holds == kind::enclosure) {
        pieces.push_back(owning_piece(fold_partition(batch->enclosed, part, space)));
      } else if (!batch->store) {
        pieces.push_back({batch->holds, batch->slices[part], nullptr});
      } else if (batch->slices[part].size > 0) {
        space.serialised.clear();
        batch->store->read(batch->slices[part].start, batch->slices[part].size, space.serialised);
        pieces.push_back(batch->holds == kind::entries ? owning_piece(take_keyed<entry>(space.serialised))
                                                       : owning_piece(take_keyed<sown>(space.serialised)));
      }
    }
    const std::size_t keys = number_keys(pieces, space);
    return fold_numbered(pieces, keys, space.numbering.numbers());
  }

  mutable overflow_keeper keeper;

 private:
  struct writer {
    void operator()(kind holds, overflow_batch::slice items, bytes& out) const {
      write_items(holds, items, out, folder.keeper.budget());
    }
    const group_folder& folder;
  };

  struct settler {
    overflow_keeper::settled_slice operator()(const overflow_batches& batches, std::size_t part) const {
      folding_space space;
      const auto entries = std::make_shared<std::vector<entry>>(folder.fold_partition(batches, part, space));
      return {slice_of(entries->data(), entries->size()), entries, size_of_keyed(std::span(*entries))};
    }
    const group_folder& folder;
  };

  struct piece {
    kind holds;
    overflow_batch::slice items;
    std::shared_ptr<void> owner;
  };

  template <class Item>
  static piece owning_piece(std::vector<Item> items) {
    const auto owner = std::make_shared<std::vector<Item>>(std::move(items));
    return {std::same_as<Item, entry> ? kind::entries : kind::seeds, slice_of(owner->data(), owner->size()), owner};
  }

  template <class Action>
  NUMASTREAM_INLINE static void visit(kind holds, overflow_batch::slice items, const Action& action) {
    if constexpr (!std::same_as<entry, sown>) {
      if (holds == kind::seeds) return action(items_of<sown>(items));
    }
    action(items_of<entry>(items));
  }

  template <class Item>
  NUMASTREAM_INLINE void extend(entry& earlier, Item& later) const {
    refuse_duplicate(earlier.key);
    if constexpr (std::same_as<Item, entry>) {
      this->merge(earlier.value, std::move(later.value));
    } else {
      seeds::add(this->downstream, earlier.value, std::move(later.value));
    }
  }

  template <class Item>
  NUMASTREAM_INLINE entry sprout(Item& first) const {
    if constexpr (std::same_as<Item, entry>) {
      return std::move(first);
    } else {
      entry sprouted{std::move(first.key), this->start()};
      seeds::add(this->downstream, sprouted.value, std::move(first.value));
      return sprouted;
    }
  }

  static std::size_t number_keys(const std::vector<piece>& pieces, folding_space& space) {
    std::size_t count = 0;
    for (const piece& each : pieces) count += each.items.size;
    if (space.hashes.size() < count) space.hashes.resize(count);
    std::uint64_t* hash = space.hashes.data();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      // The pieces are too short for the processor to see them coming.
      if (i + 2 < pieces.size()) prefetch(pieces[i + 2]);
      visit(pieces[i].holds, pieces[i].items, [&](auto items) NUMASTREAM_INLINE {
        for (const auto& item : items) *hash++ = detail::hash_key(item.key);
      });
    }
    return space.numbering.number({space.hashes.data(), count});
  }

  NUMASTREAM_INLINE static void prefetch(const piece& next) {
    visit(next.holds, next.items, [](auto items) NUMASTREAM_INLINE {
      const std::span<const std::byte> memory = std::as_bytes(items);
      for (std::size_t i = 0; i < memory.size() && i < 2048; i += 64) __builtin_prefetch(&memory[i]);
    });
  }

  std::vector<entry> fold_numbered(std::vector<piece>& pieces, std::size_t keys, const std::uint32_t* number) const {
    std::vector<entry> entries;
    const auto for_each_item = [&](const auto& action) NUMASTREAM_INLINE {
      for (piece& each : pieces) {
        visit(each.holds, each.items, [&](auto items) NUMASTREAM_INLINE {
          for (auto& item : items) action(item, *number++);
        });
        each.owner = nullptr;
      }
    };
    if constexpr (integer_key<K> && Downstream::exact && std::is_trivially_copyable_v<group_state>) {
      // Whether a key is new cannot be predicted, so this does not ask.
      entries.assign(keys, entry{K(), this->start()});
      for_each_item([&, first = entries.data()](auto& item, std::size_t group) NUMASTREAM_INLINE {
        first[group].key = item.key;
        extend(first[group], item);
      });
    } else {
      entries.reserve(keys);
      group_table<K, group_state> namesakes;  // Keys that have an earlier key's hash.
      for_each_item([&](auto& item, std::size_t group) NUMASTREAM_INLINE {
        if (group == entries.size()) {
          entries.push_back(sprout(item));
        } else if (detail::same_key(entries[group].key, item.key)) {
          extend(entries[group], item);
        } else {
          absorb(namesakes, item);
        }
      });
      for (entry& each : namesakes.entries) entries.push_back(std::move(each));
    }
    return entries;
  }
};

}  // namespace numastream::detail
