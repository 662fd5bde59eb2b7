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

#include "numastream/detail/exchange/answers.hpp"
#include "numastream/detail/exchange/hash_partitions.hpp"
#include "numastream/detail/exchange/record_scatter.hpp"
#include "numastream/detail/keys/key_set.hpp"
#include "numastream/detail/memory/room_watch.hpp"

namespace numastream::detail {

/// What the keys of a set own, from the one that was added as number `first` on.
template <class K>
std::size_t owned_by_keys([[maybe_unused]] const key_set<K>& keys, [[maybe_unused]] std::size_t first) {
  std::size_t total = 0;
  if constexpr (!std::is_trivially_destructible_v<K>) {
    for (const auto& each : keys.entries().subspan(first)) total += detail::heap_bytes(each.key);
  }
  return total;
}

/// A set of keys that lies in the hash partitions of an exchange. Keys are added a round at a time, and each is
/// answered with whether it was new.
template <class K>
class partitioned_set {
  static constexpr bool carries_hash = !integer_key<K>;
  using hash_field = std::conditional_t<carries_hash, known_hash, no_value>;
  using item = keyed<page_key<K>, hash_field>;
  /// A split changes the order of a partition's keys, so there each carries the number of its answer.
  using numbered_item = keyed<page_key<K>, std::size_t>;
  using writer = scatter_writer<item, by_hash>;

 public:
  static constexpr bool can_spill = item_format<page_key<K>>::is_writable();

  /// Adds the keys of one task. What that needs can stay in registers.
  class sender {
   public:
    sender(partitioned_set& to, std::size_t seat) : out_(to.writer_of(seat)), partition_of_(*to.items_) {}

    /// Returns the key's partition.
    template <class Found>
    NUMASTREAM_INLINE std::uint16_t operator()(Found&& key) {
      const std::uint64_t hash = detail::hash_key(key);
      if constexpr (small_record<item>) {
        return static_cast<std::uint16_t>(send(out_, std::forward<Found>(key), hash));
      } else {
        send(out_, std::forward<Found>(key), hash);
        return static_cast<std::uint16_t>(partition_of_.of_hash(hash));
      }
    }

   private:
    typename writer::handle out_;
    by_hash partition_of_;
  };

  /// Starts with the keys of a table, which it empties. `expected` is a guess at how many will follow. Collective.
  partitioned_set(key_set<K>& first_keys, std::size_t expected, std::string_view stage, memory_share& share,
                  const run& owner)
      : items_(std::make_unique<exchange>(
            page_store::description{kinds, stage, purpose},
            std::min(exchange::partitions_for(expected, sizeof(item), share, owner), answers::most_partitions), share,
            owner)),
        writers_(owner),
        keepers_(owner) {
    keep(first_keys, 0);
    end_keeping();
  }

  [[nodiscard]] exchange& items() const noexcept { return *items_; }

  void begin_task(std::size_t task, std::size_t seat) { writer_of(seat).restart_at(task); }
  /// Sends the keys of all tasks to the ranks that own them. Collective.
  void deliver() {
    finish_writers(writers_, items_->owner());
    items_->deliver();
  }
  /// Says of each key that has been delivered whether it is new. Unless this `is_last`, the keys are kept.
  void answer(answers& out, bool is_last) {
    fold_partitions(renew(items_), [&](std::size_t seat) -> std::unique_ptr<partition_table> {
      return std::make_unique<key_folder>(is_last ? nullptr : this, out, seat);
    });
    end_keeping();
  }

 private:
  static constexpr std::array kinds{&codec_of<item>, &codec_of<numbered_item>};
  static constexpr page_store::role purpose = can_spill ? page_store::role::working_data : page_store::role::result;
  static constexpr std::size_t answered = endless;

  class key_folder final : public partition_table {
   public:
    key_folder(partitioned_set* keeper, answers& out, std::size_t seat) : keeper_(keeper), out_(out), seat_(seat) {}

    void begin(std::size_t partition, unsigned shared_bits) override {
      is_new_ = &out_.of_partition(partition);
      keys_.skip_bits(shared_bits);
    }
    bool fold(item_span items, table_budget& budget) override {
      const std::size_t size_before = keys_.size();
      items.kind == 0 ? insert(items.as<item>()) : insert(items.as<numbered_item>());
      const std::size_t added = owned_by_keys<K>(keys_, size_before);
      note_kept(added);
      return budget.admits(keys_, added, [&] { return owned_by_keys<K>(keys_, 0); });
    }
    void finish() override { keeper_ != nullptr ? keeper_->keep(keys_, seat_) : keys_.clear(); }
    void free_memory() override { keys_ = make_key_set<K>(); }

    void begin_split(exchange& parts, by_hash part_of) override {
      split_.emplace(parts, std::size_t{0}, std::size_t{1}, part_of);
      keys_.drain([&]<class Key>(Key&& key, no_value /*value*/) {
        send_keyed<K>(*split_, std::forward<Key>(key), [] { return answered; });
      });
    }
    void pass_on(item_span items) override {
      if (items.kind == 1) {
        for (numbered_item& each : items.as<numbered_item>()) split_->add(std::move(each));
        return;
      }
      std::size_t number = is_new_->size();
      is_new_->append_zeros(items.size);
      for (item& each : items.as<item>()) split_->add(numbered_item{std::move(each.key), number++});
    }
    void end_split() override {
      split_->close();
      split_.reset();
    }

   private:
    template <class Item>
    void insert(std::span<Item> items) {
      for_each_key_batch(items, [&](std::span<Item> batch) {
        Item* const first = batch.data();
        std::array<std::uint8_t, key_batch> flags;
        insert_batch<K>(
            keys_, batch.size(), [first](std::size_t i) NUMASTREAM_INLINE { return detail::hash_of_item(first[i]); },
            [first](std::size_t i, const auto& action) NUMASTREAM_INLINE {
              auto&& key = detail::from_page_key(first[i].key);
              action(std::move(key));
            },
            [&](std::size_t i, bool is_new) NUMASTREAM_INLINE { flags[i] = static_cast<std::uint8_t>(is_new); });
        if constexpr (std::same_as<Item, item>) {
          is_new_->append({flags.data(), batch.size()});
        } else {
          for (std::size_t i = 0; i < batch.size(); ++i) {
            if (flags[i] != 0 && batch[i].value != answered) is_new_->set(batch[i].value);
          }
        }
      });
    }

    key_set<K> keys_ = make_key_set<K>();
    partitioned_set* keeper_;  // Null if the keys are not needed again.
    answers& out_;
    std::size_t seat_;
    bit_list* is_new_ = nullptr;
    std::optional<page_writer<numbered_item, by_hash>> split_;
  };

  template <class Found>
  NUMASTREAM_INLINE static auto send(auto& out, Found&& key, [[maybe_unused]] std::uint64_t hash) {
    return send_keyed<K>(out, std::forward<Found>(key), [&]() NUMASTREAM_INLINE {
      if constexpr (carries_hash) {
        return known_hash{hash};
      } else {
        return no_value();
      }
    });
  }

  writer& writer_of(std::size_t seat) { return writers_.of(seat, *items_, seat, std::size_t{0}, by_hash(*items_)); }

  void keep(key_set<K>& keys, std::size_t seat) {
    auto& out = keepers_.of(seat, *items_, seat, std::size_t{0}, by_hash(*items_));
    keys.drain([&]<class Key>(Key&& key, no_value /*value*/) NUMASTREAM_INLINE {
      const std::uint64_t hash = carries_hash ? detail::hash_key(key) : 0;
      send(out, std::forward<Key>(key), hash);
    });
  }
  /// Puts the kept keys before those of later rounds.
  void end_keeping() {
    finish_writers(keepers_, items_->owner());
    items_->deliver_here();
  }

  std::unique_ptr<exchange> items_;
  made_per_seat<writer> writers_;
  made_per_seat<page_writer<item, by_hash>> keepers_;  // Kept keys come one partition after another.
};

}  // namespace numastream::detail
