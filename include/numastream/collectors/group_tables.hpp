#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "numastream/collectors/overflow_arena.hpp"
#include "numastream/keys/hashing.hpp"
#include "numastream/keys/key_index.hpp"

namespace numastream::detail {

/// Keys and their states, in order of arrival.
template <class K, class State>
struct group_table {
  using entry = std::pair<K, State>;

  template <class Key>
  NUMASTREAM_INLINE State* find(const Key& key, std::uint64_t hash) {
    const std::uint32_t found =
        index.find(hash, [&](std::size_t i) NUMASTREAM_INLINE { return detail::same_key(entries[i].first, key); });
    return found == key_index::absent ? nullptr : &entries[found].second;
  }

  State& add(K&& key, State&& state, std::uint64_t hash) {
    index.add(hash);
    return entries.emplace_back(std::move(key), std::move(state)).second;
  }

  /// Takes in an entry from later in the stream.
  template <class Merge>
  void absorb(entry& later, const Merge& merge) {
    const std::uint64_t hash = detail::hash_key(later.first);
    if (State* earlier = find(later.first, hash)) {
      merge(later.first, *earlier, std::move(later.second));
    } else {
      add(std::move(later.first), std::move(later.second), hash);
    }
  }

  std::vector<entry> entries;
  key_index index;
};

/// The groups of a stretch of the stream: a table that fits in cache, and before it, what overflowed from that.
/// Overflow is sorted by hash partition and not merged, so that each partition can be folded once, on its own.
/// Every decision depends on counts alone, so the result is the same for any number of workers.
template <class K, class State>
class group_tables {
 public:
  using table = group_table<K, State>;
  using entry = typename table::entry;
  static constexpr std::size_t partitions = 256;

  explicit group_tables(overflow_arena& arena) noexcept : arena_(&arena) {}
  group_tables(group_tables&&) noexcept = default;  // And no copy, which vectors of move-only states would claim.
  group_tables& operator=(group_tables&&) noexcept = default;
  ~group_tables() = default;

  /// Null if the key is new, or if keys repeat so rarely that looking is not worth its cost.
  template <class Key>
  NUMASTREAM_INLINE State* find(const Key& key) {
    if (unindexed_batches_ > 0) return nullptr;
    ++lookups_;
    return hot_.find(key, detail::hash_key(key));
  }

  template <class Merge>
  NUMASTREAM_INLINE State& add(K&& key, State&& state, const Merge& merge) {
    if (hot_.entries.size() >= most_hot_keys) make_room(merge);
    if (hot_.entries.size() == trial_keys && lookups_ > trial_keys && lookups_ < trial_keys + (trial_keys / 16) &&
        unindexed_batches_ == 0) {
      unindexed_batches_ = 16;
    }
    if (unindexed_batches_ == 0) hot_.index.add(detail::hash_key(key));
    return hot_.entries.emplace_back(std::move(key), std::move(state)).second;
  }

  template <class Merge>
  void append(group_tables&& later, const Merge& merge) {
    if (later.unindexed_batches_ > 0) later.overflow();
    if (unindexed_batches_ > 0) overflow();
    unindexed_batches_ = 0;
    if (!later.overflowed()) {
      for (entry& each : later.hot_.entries) hot_.absorb(each, merge);
      if (hot_.entries.size() > most_hot_keys) make_room(merge);
      return;
    }
    overflow();
    for (batch& each : later.batches_) batches_.push_back(std::move(each));
    overflow_size_ += later.overflow_size_;
    compacted_size_ += later.compacted_size_;
    hot_ = std::move(later.hot_);
    compact_if_large(merge);
  }

  /// If false, `take_table` has every group, in order of first occurrence.
  [[nodiscard]] bool overflowed() const noexcept { return !batches_.empty() || unindexed_batches_ > 0; }
  table take_table() noexcept { return std::move(hot_); }

  /// Moves the hot entries into the overflow.
  void overflow() {
    if (hot_.entries.empty()) return;
    std::vector<std::uint64_t> hashes(hot_.entries.size());
    for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = detail::hash_key(hot_.entries[i].first);
    std::vector<std::uint32_t> order;
    batch& added = batches_.emplace_back(*arena_, hashes.size());
    order_by_partition(hashes, partitions, order, added.starts);
    for (const std::uint32_t position : order) added.entries.push_back(std::move(hot_.entries[position]));
    overflow_size_ += order.size();
    hot_.entries.clear();
    hot_.index.clear();
    lookups_ = 0;
  }

  /// Takes one partition's entries out of the overflow. Different partitions may be folded at the same time.
  template <class Merge>
  table fold_partition(std::size_t part, std::size_t expected_keys, const Merge& merge) {
    table folded;
    folded.index.reserve(expected_keys);
    folded.entries.reserve(expected_keys + (expected_keys / 16));
    for (std::size_t i = 0; i < batches_.size(); ++i) {
      // The stretches are too short for the processor to see them coming.
      if (i + 4 < batches_.size()) __builtin_prefetch(&batches_[i + 4].starts[part]);
      if (i + 2 < batches_.size()) prefetch(std::as_bytes(batches_[i + 2].partition(part)));
      for (entry& each : batches_[i].partition(part)) folded.absorb(each, merge);
    }
    return folded;
  }

 private:
  static constexpr std::size_t most_hot_keys = 16384;
  static constexpr std::size_t trial_keys = 4096;

  struct batch {
    batch(overflow_arena& arena, std::size_t capacity) : entries(arena, capacity) {}
    std::span<entry> partition(std::size_t part) {
      return {entries.data() + starts[part], starts[part + 1] - starts[part]};
    }

    arena_array<entry> entries;
    std::vector<std::size_t> starts;
  };

  NUMASTREAM_INLINE static void prefetch(std::span<const std::byte> bytes) {
    for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 2048); i += 64) __builtin_prefetch(&bytes[i]);
  }

  template <class Merge>
  [[gnu::noinline]] void make_room(const Merge& merge) {
    overflow();
    if (unindexed_batches_ > 0) --unindexed_batches_;
    compact_if_large(merge);
  }

  // Keeps memory in proportion to the keys and not the input. Doubling keeps the time linear.
  template <class Merge>
  void compact_if_large(const Merge& merge) {
    if (overflow_size_ <= std::max((std::size_t{256} << 20U) / sizeof(entry), 2 * compacted_size_)) return;
    batch all(*arena_, overflow_size_);
    all.starts.push_back(0);
    for (std::size_t part = 0; part < partitions; ++part) {
      table folded = fold_partition(part, part == 0 ? 0 : all.starts[1], merge);
      for (entry& each : folded.entries) all.entries.push_back(std::move(each));
      all.starts.push_back(all.entries.size());
    }
    overflow_size_ = compacted_size_ = all.entries.size();
    batches_.clear();
    batches_.push_back(std::move(all));
  }

  table hot_;
  std::size_t lookups_ = 0;
  int unindexed_batches_ = 0;  // While positive, the hot table is a plain list, in which keys may repeat.
  std::vector<batch> batches_;
  std::size_t overflow_size_ = 0;
  std::size_t compacted_size_ = 0;
  overflow_arena* arena_;
};

}  // namespace numastream::detail
