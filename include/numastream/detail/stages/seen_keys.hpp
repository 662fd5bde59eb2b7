#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/exchange/aggregation.hpp"
#include "numastream/detail/exchange/marks.hpp"
#include "numastream/detail/exchange/table_policy.hpp"

namespace numastream::detail {

struct no_value {};

template <class K, slot_by By = slot_by::hash>
using key_set = table_of<K, no_value, By>;

template <class K, slot_by By = slot_by::hash>
key_set<K, By> make_key_set() {
  return make_table<K, no_value, By>([] { return no_value(); });
}

/// Keys that one worker has met lately. Its blocks come in encounter order, so no later element with one is a first.
template <class K>
class recent_keys {
 public:
  void begin_block(const block& at) {
    policy_.note_positions(at.hi - at.lo);
    if (policy_.is_much_used(table_.size())) table_.make_sparse();
  }

  [[nodiscard]] bool is_bypassed() const noexcept { return policy_.is_bypassed(); }

  /// False may be wrong, but true never is.
  template <class Found>
  NUMASTREAM_INLINE bool is_repeat([[maybe_unused]] const Found& key) {
    if constexpr (std::constructible_from<K, const Found&> || text_key<Found>) {
      if (is_bypassed()) return false;
      const std::uint64_t hash = detail::hash_key(key);
      if (table_.find(key, hash) != nullptr) [[likely]] {
        policy_.note_hits(1);
        return true;
      }
      remember<std::conditional_t<integer_key<K>, K, const Found&>>(key, hash);
    }
    return false;
  }

 private:
  template <class Found>
  [[gnu::noinline]] void remember(Found key, std::uint64_t hash) {
    constexpr std::size_t most_owned = std::size_t{1} << 20U;
    using verdict = table_policy::verdict;
    const verdict next = policy_.on_miss(table_.size());
    if (next == verdict::empty_and_insert || next == verdict::give_up ||
        (next == verdict::insert && owned_ > most_owned)) {
      table_.drain([](auto&&... /*entry*/) {});
      owned_ = 0;
    }
    if (next == verdict::pass_by || next == verdict::give_up) return;
    table_.add(key, hash, {});
    if constexpr (!std::is_trivially_destructible_v<K>) owned_ += detail::heap_bytes(table_.entries().back().key);
  }

  table_policy policy_{32 + sizeof(K), false};
  key_set<K, slot_by::key> table_ = make_key_set<K, slot_by::key>();
  std::size_t owned_ = 0;
};

/// All the keys that `distinct` has met. They start in one table, which answers at once. When that has outgrown the
/// cache or the budget they move into an aggregation, which finds each key's first place a round at a time.
template <class K>
class seen_keys {
  struct rules {
    using state = no_value;
    using value = void;
    static constexpr bool unique = false;

    static state start() noexcept { return {}; }
    static void merge(state /*earlier*/, state /*later*/) noexcept {}
  };

 public:
  using partitioned = aggregation<K, rules>;
  using writer = typename partitioned::state_writer;
  static constexpr bool can_spill = item_format<page_key<K>>::is_writable();

  seen_keys(memory_share& share, const run& owner) : share_(share), owner_(owner), charge_(&share) {}

  [[nodiscard]] bool is_partitioned() const noexcept { return partitions_.has_value(); }
  [[nodiscard]] std::size_t table_size() const noexcept { return table_.size(); }
  /// The bytes of the partitions.
  [[nodiscard]] std::size_t length() const noexcept { return partitions_->length(); }

  /// Adds keys to the table, and calls `answer(i, is_new)` for each. `with_key(i, action)` calls `action` with the one
  /// that has `hashes[i]`.
  template <class WithKey, class Answer>
  void insert(std::span<const std::uint64_t> hashes, [[maybe_unused]] const WithKey& with_key, const Answer& answer) {
    const std::size_t owned_before = owned_;
    for (std::size_t first = 0; first < hashes.size(); first += key_batch) {
      const auto batch = hashes.subspan(first, std::min(key_batch, hashes.size() - first));
      if constexpr (integer_key<K>) {
        table_.update_each(
            batch.size(), [&](std::size_t i) NUMASTREAM_INLINE { return batch[i]; },
            [&](std::size_t i, no_value /*value*/, bool is_new) NUMASTREAM_INLINE { answer(first + i, is_new); });
      } else {
        table_.prefetch(batch);
        for (std::size_t i = first; i < first + batch.size(); ++i) {
          with_key(i, [&]<class Found>(Found&& key) NUMASTREAM_INLINE {
            const bool is_new = table_.find(key, hashes[i]) == nullptr;
            if (is_new) {
              table_.add(std::forward<Found>(key), hashes[i], {});
              owned_ += detail::heap_bytes(table_.entries().back().key);
            }
            answer(i, is_new);
          });
        }
      }
    }
    note_kept(owned_ - owned_before);
    charge_.set(table_.size_in_bytes() + owned_);
  }

  /// Moves the table's keys into partitions. `items` is a guess at how many will follow. Collective.
  void partition(std::size_t items) {
    partitions_.emplace(rules_, items, "distinct", share_, owner_);
    auto& out = partitions_->writers_of(0).folded;
    table_.drain(
        [&]<class Key>(Key&& key, no_value /*value*/) { add(out, std::forward<Key>(key), before_this_round); });
    table_ = make_key_set<K>();
    charge_.set(0);
    memory_share::note_freed_heap(std::exchange(owned_, 0));
  }

  writer& writer_of(std::size_t seat) { return partitions_->writers_of(seat).states; }

  /// `out` is a `writer` or its handle.
  template <class Found>
  NUMASTREAM_INLINE static void add(auto& out, Found&& key, std::uint64_t place) {
    partitioned::send(out, std::forward<Found>(key),
                      [place]() NUMASTREAM_INLINE { return group<no_value>{place, {}}; });
  }

  /// Collective.
  void deliver() { partitions_->deliver(); }

  /// Marks the places at which keys came for the first time. Unless it `is_last`, they are remembered.
  void mark_firsts(marks& firsts, bool is_last) {
    per_seat<std::vector<std::uint64_t>> scratch(owner_);
    const auto mark_new = [&](typename partitioned::table& table, std::size_t /*partition*/, std::size_t seat) {
      if (scratch[seat].size() < table.size()) scratch[seat].resize(table.size());
      std::uint64_t* const places = scratch[seat].data();
      std::size_t count = 0;
      const auto note = [&](auto&& /*key*/, const auto& group) NUMASTREAM_INLINE {
        places[count] = group.first;
        count += group.first != before_this_round ? 1 : 0;  // That cannot be predicted.
      };
      if (is_last) {
        table.drain(note);
      } else {
        auto& kept = partitions_->writers_of(seat).folded;
        table.drain([&]<class Key>(Key&& key, const auto& group) NUMASTREAM_INLINE {
          note(key, group);
          add(kept, std::forward<Key>(key), before_this_round);
        });
      }
      firsts.mark({places, count}, seat);
    };
    partitions_->fold_again(mark_new);
  }

 private:
  static constexpr std::uint64_t before_this_round = 0;  // A place below all that `marks` gives.

  memory_share& share_;
  const run& owner_;
  rules rules_;
  key_set<K> table_ = make_key_set<K>();
  std::size_t owned_ = 0;
  memory_charge charge_;
  std::optional<partitioned> partitions_;
};

}  // namespace numastream::detail
