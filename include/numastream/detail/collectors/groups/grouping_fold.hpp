#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/groups/group_stretch.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/pipeline/kept_key.hpp"
#include "numastream/detail/schedule/in_sequence.hpp"
#include "numastream/grouped_map.hpp"

namespace numastream::detail {

/// The finished groups of adjacent partitions.
template <class Pair>
struct finished_groups {
  std::vector<Pair> pairs;
  std::vector<std::size_t> sizes;  ///< Of each partition. None if the groups never overflowed.
  std::vector<std::uint64_t> arrivals;
};

/// With `Unique`, a second element for a key is an error.
template <class E, class Key, class Downstream, class Unique>
struct grouping_fold {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  using group_fold = fold_for<Downstream, E>;
  using folder_type = group_folder<key_type, group_fold, Unique::value>;
  using state = group_stretch<folder_type>;
  using result = grouped_map<key_type, result_of<group_fold>>;
  using pair = typename result::value_type;
  using finished = finished_groups<pair>;
  static constexpr bool exact = false;  // The order of groups would differ.
  static constexpr std::size_t partitions = overflow_partitions;

  // Every table pays again for each key that it meets. So blocks are few, and short ones share a table.
  std::size_t smallest_block(std::size_t size, const run& /*owner*/) const {
    using sown = typename folder_type::sown;
    constexpr std::size_t largest_pile = std::max<std::size_t>((std::size_t{4} << 20U) / sizeof(sown), 1);
    constexpr std::size_t longest_piling_block = std::is_trivially_copyable_v<sown> ? 65536 : 4096;
    block_size = std::clamp<std::size_t>(size / 64, 1, 1U << 20U);
    constexpr bool has_small_keys = std::is_trivially_destructible_v<key_type> || std::same_as<key_type, std::string>;
    if (folder_type::has_small_seeds && has_small_keys &&
        block_size <= std::min(largest_pile / 2, longest_piling_block)) {
      most_piled = std::min(std::bit_ceil(std::max<std::size_t>(size / 8, 1U << 16U)), largest_pile);
    }
    return block_size;
  }

  void open(const run& owner) const { folder.keeper.open(owner); }
  [[nodiscard]] state start() const {
    folder.relieve();
    return most_piled > 0 ? state(std::bit_floor(block_size), most_piled) : state();
  }

  NUMASTREAM_INLINE void add(state& groups, typename E::reference item) const {
    groups.add(folder, detail::call(key_of, item), static_cast<typename E::reference>(item));
  }

  void merge(state& earlier, state&& later) const { earlier.append(folder, std::move(later)); }

  [[nodiscard]] result finish(state&& groups, const run& owner) const {
    return assemble(finish_partitions(std::move(groups), 0, partitions, owner), owner);
  }

  /// Groups that never overflowed count as the first partition.
  [[nodiscard]] std::vector<finished> finish_partitions(state&& groups, std::size_t first, std::size_t last,
                                                        const run& owner) const {
    std::vector<finished> done(1);
    groups.seal(folder);
    if (groups.overflowed()) {
      groups.overflow(folder);
      done[0].arrivals = groups.log().arrivals();
      finish_overflow(groups.log().batches(), first, last, done[0], owner);
    } else if (first == 0 && last > 0) {
      done[0].pairs = finish_entries(groups.hot_entries(), owner);
    }
    groups = state();
    return done;
  }

  /// The map of all partitions, given in order.
  [[nodiscard]] static result assemble(std::vector<finished> parts, const run& /*owner*/) {
    finished& all = parts[0];
    for (finished& later : std::span(parts).subspan(1)) {
      move_behind(all.pairs, std::move(later.pairs));
      move_behind(all.sizes, std::move(later.sizes));
    }
    if (all.arrivals.empty() || all.pairs.size() > overflow_log::most_ordered_keys) {
      for (std::size_t part = 1; part < all.sizes.size(); ++part) all.sizes[part] += all.sizes[part - 1];
      return result(std::move(all.pairs), std::move(all.sizes));
    }
    const auto hash_at = [&](std::size_t i) { return detail::hash_key(all.pairs[i].first); };
    std::vector<pair> ordered;
    ordered.reserve(all.pairs.size());
    for (const std::size_t i : order_of_arrival(std::move(all.arrivals), all.pairs.size(), hash_at)) {
      ordered.push_back(std::move(all.pairs[i]));
    }
    return result(std::move(ordered));
  }

  template <class T>
  static void move_behind(std::vector<T>& all, std::vector<T> later) {
    if constexpr (std::is_move_assignable_v<T> && std::is_trivially_destructible_v<T>) {
      all.insert(all.end(), std::make_move_iterator(later.begin()), std::make_move_iterator(later.end()));
    } else {
      for (T& each : later) all.push_back(std::move(each));
    }
  }

  [[nodiscard]] std::vector<pair> finish_entries(std::vector<typename folder_type::entry>& entries,
                                                 const run& owner) const {
    std::vector<pair> pairs;
    pairs.reserve(entries.size());
    for (auto& each : entries) pairs.emplace_back(std::move(each.key), folder.finish(std::move(each.value), owner));
    return pairs;
  }

  // Each partition joins the result as soon as those before it have, while it is still in cache.
  void finish_overflow(const overflow_batches& batches, std::size_t first, std::size_t last, finished& done,
                       const run& owner) const {
    std::vector<folding_space> spaces(folder.keeper.folders(owner.seats()));
    std::vector<std::vector<pair>> waiting(last - first);
    const auto finish_one = [&](std::size_t worker, std::size_t i) {
      auto entries = folder.fold_partition(batches, first + i, spaces[worker]);
      waiting[i] = finish_entries(entries, owner);
      if constexpr (!std::is_trivially_destructible_v<pair>) folder.keeper.note_growth(heap_bytes(waiting[i]));
    };
    const auto join = [&](std::size_t i) {
      const std::size_t size = done.pairs.size() + waiting[i].size();
      if (size > done.pairs.capacity()) reserve(done.pairs, size + (size / 16), i + 1, waiting.size());
      done.sizes.push_back(waiting[i].size());
      move_behind(done.pairs, std::move(waiting[i]));
    };
    for_each_then_in_sequence(owner, spaces.size(), waiting.size(), finish_one, join);
  }

  // Partitions are about equally large, so the first ones tell the size of all.
  static void reserve(std::vector<pair>& pairs, std::size_t size, std::size_t parts_so_far, std::size_t parts) {
    const std::size_t expected = size * parts / parts_so_far;
    require_room(expected * sizeof(pair), "the result of grouping_by");
    std::vector<pair> larger;
    larger.reserve(expected);
    advise_huge_pages(larger.data(), expected * sizeof(pair));
    move_behind(larger, std::move(pairs));
    pairs = std::move(larger);
  }

  Key key_of;
  folder_type folder;
  Unique uniqueness;
  mutable std::size_t block_size = 0;
  mutable std::size_t most_piled = 0;
};

}  // namespace numastream::detail
