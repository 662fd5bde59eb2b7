#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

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
  static constexpr std::size_t partitions = 256;
  static constexpr std::size_t most_hot_keys = 16384;

  group_tables() = default;
  group_tables(group_tables&&) noexcept = default;  // And no copy, which vectors of move-only states would claim.
  group_tables& operator=(group_tables&&) noexcept = default;
  ~group_tables() = default;

  table hot;

  [[nodiscard]] bool overflowed() const noexcept { return !batches_.empty(); }

  template <class Merge>
  void make_room(const Merge& merge) {
    if (hot.entries.size() < most_hot_keys) return;
    overflow();
    compact_if_large(merge);
  }

  template <class Merge>
  void append(group_tables&& later, const Merge& merge) {
    if (!later.overflowed() && (!overflowed() || later.hot.entries.size() < most_hot_keys / 4)) {
      for (typename table::entry& each : later.hot.entries) hot.absorb(each, merge);
      if (hot.entries.size() > most_hot_keys) make_room(merge);
      return;
    }
    overflow();
    for (batch& each : later.batches_) batches_.push_back(std::move(each));
    overflow_size_ += later.overflow_size_;
    compacted_size_ += later.compacted_size_;
    hot = std::move(later.hot);
    compact_if_large(merge);
  }

  /// Moves the hot entries into the overflow.
  void overflow() {
    std::vector<std::uint64_t> hashes;
    hashes.reserve(hot.entries.size());
    for (const typename table::entry& each : hot.entries) hashes.push_back(detail::hash_key(each.first));
    std::vector<std::uint32_t> order;
    batch& added = batches_.emplace_back();
    order_by_partition(hashes, partitions, order, added.starts);
    added.entries.reserve(order.size());
    for (const std::uint32_t position : order) added.entries.push_back(std::move(hot.entries[position]));
    overflow_size_ += order.size();
    hot.entries.clear();
    hot.index.clear();
  }

  /// Takes one partition's entries out of the overflow. Different partitions may be folded at the same time.
  template <class Merge>
  table fold_partition(std::size_t part, const Merge& merge) {
    table folded;
    for (batch& each : batches_) {
      for (std::size_t i = each.starts[part]; i < each.starts[part + 1]; ++i) folded.absorb(each.entries[i], merge);
    }
    return folded;
  }

 private:
  struct batch {
    std::vector<typename table::entry> entries;
    std::vector<std::size_t> starts;
  };

  // Keeps memory in proportion to the keys and not the input. Doubling keeps the time linear.
  template <class Merge>
  void compact_if_large(const Merge& merge) {
    if (overflow_size_ < std::max((std::size_t{256} << 20U) / sizeof(typename table::entry), 2 * compacted_size_))
      return;
    batch all{{}, {0}};
    for (std::size_t part = 0; part < partitions; ++part) {
      table folded = fold_partition(part, merge);
      for (typename table::entry& each : folded.entries) all.entries.push_back(std::move(each));
      all.starts.push_back(all.entries.size());
    }
    overflow_size_ = compacted_size_ = all.entries.size();
    batches_.clear();
    batches_.push_back(std::move(all));
  }

  std::vector<batch> batches_;
  std::size_t overflow_size_ = 0;
  std::size_t compacted_size_ = 0;
};

}  // namespace numastream::detail
