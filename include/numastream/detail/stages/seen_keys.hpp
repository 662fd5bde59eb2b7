#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <algorithm>
#include <array>
#include "numastream/detail/exchange/aggregation.hpp"
#include "numastream/detail/exchange/marks.hpp"
#include "numastream/detail/exchange/table_policy.hpp"

namespace numastream::detail {

/// Keys that one worker has met lately. Its blocks come in encounter order, so no later element with one is a first.
template <class K>
class recent_keys {
 public:
  void begin_block(const block& at) noexcept { policy_.note_positions(at.hi - at.lo); }

  /// False may be wrong, but true never is.
  template <class Found>
  NUMASTREAM_INLINE bool is_repeat([[maybe_unused]] const Found& key) {
    if constexpr (std::constructible_from<K, const Found&> || text_key<Found>) {
      if (policy_.is_bypassed()) return false;
      const std::uint64_t hash = detail::hash_key(key);
      if (table_.find(key, hash) != key_index::absent) [[likely]] {
        policy_.note_hit();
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
      table_.clear();
      owned_ = 0;
    }
    if (next == verdict::pass_by || next == verdict::give_up) return;
    table_.add(key, hash);
    if constexpr (!std::is_trivially_destructible_v<K>) owned_ += detail::heap_bytes(table_.stored().back());
  }

  table_policy policy_{32 + sizeof(K), false, true};
  key_table<K> table_;
  std::size_t owned_ = 0;
};

/// All the keys that `distinct` has met. They start in one table, which answers at once. When that has outgrown the
/// cache or the budget they move into an aggregation, which finds each key's first place a round at a time.
template <class K>
class seen_keys {
  struct rules {
    struct state {};
    using value = void;
    static constexpr bool unique = false;

    static state start() noexcept { return {}; }
    static void merge(state /*earlier*/, state /*later*/) noexcept {}
  };

 public:
  using partitioned = aggregation<K, rules>;
  static constexpr bool can_spill = item_format<page_key<K>>::is_writable();

  seen_keys(memory_share& share, const run& owner) : share_(share), owner_(owner), charge_(&share) {}

  [[nodiscard]] bool is_partitioned() const noexcept { return partitions_.has_value(); }
  [[nodiscard]] std::size_t table_size() const noexcept { return table_.size(); }
  /// The bytes of the partitions.
  [[nodiscard]] std::size_t length() const noexcept { return partitions_->length(); }

  /// Adds keys to the table, as `key_table::insert` takes them, and calls `on_new(i)` for each that was not there.
  template <class WithKey, class OnNew>
  void insert(std::span<const std::uint64_t> hashes, const WithKey& with_key, const OnNew& on_new) {
    for (std::size_t first = 0; first < hashes.size(); first += key_batch) {
      const auto batch = hashes.subspan(first, std::min(key_batch, hashes.size() - first));
      const auto key_in_batch = [&](std::size_t i, const auto& action)
                                    NUMASTREAM_INLINE { with_key(first + i, action); };
      std::array<std::uint32_t, key_batch> numbers;
      const std::size_t before = table_.size();
      table_.insert(batch, key_in_batch, numbers.data());
      for (std::size_t i = 0, next = before; i < batch.size(); ++i) {
        const bool is_new = numbers[i] == next;
        on_new(first + i, is_new);
        next += is_new ? 1 : 0;
      }
      if constexpr (!std::is_trivially_destructible_v<K>) {
        const std::size_t owned_before = owned_;
        for (const K& each : std::span(table_.stored()).subspan(before)) owned_ += detail::heap_bytes(each);
        note_kept(owned_ - owned_before);
      }
    }
    charge_.set(table_.size_in_bytes() + owned_);
  }

  /// Moves the table's keys into partitions. `items` is a guess at how many will follow. Collective.
  void partition(std::size_t items) {
    partitions_.emplace(rules_, items, "distinct", share_, owner_);
    auto& out = partitions_->writers_of(0);
    for (std::size_t number = 0; number < table_.size(); ++number) add(out, table_.take(number), earlier_round);
    table_ = {};
    charge_.set(0);
  }

  typename partitioned::writers& writers_of(std::size_t seat) { return partitions_->writers_of(seat); }

  template <class Found>
  NUMASTREAM_INLINE static void add(typename partitioned::writers& out, Found&& key, std::uint64_t place) {
    out.add_group(std::forward<Found>(key),
                  [place]() NUMASTREAM_INLINE { return group<typename rules::state>{place, {}}; });
  }

  /// Collective.
  void deliver() { partitions_->deliver(); }

  /// Marks the places at which keys came for the first time. Unless it `is_last`, they are remembered.
  void mark_firsts(marks& firsts, bool is_last) {
    const auto mark_new = [&](typename partitioned::table& table, std::size_t /*partition*/, std::size_t seat) {
      auto& out = firsts.writer_of(seat);
      for (auto& each : table.groups) {
        if (each.first != earlier_round) out.add(std::exchange(each.first, earlier_round));
      }
    };
    is_last ? partitions_->fold(mark_new) : partitions_->fold_and_keep(mark_new);
  }

 private:
  static constexpr std::uint64_t earlier_round = 0;  // It is less than any place that `marks` gives.

  memory_share& share_;
  const run& owner_;
  rules rules_;
  key_table<K> table_;
  std::size_t owned_ = 0;
  memory_charge charge_;
  std::optional<partitioned> partitions_;
};

}  // namespace numastream::detail
