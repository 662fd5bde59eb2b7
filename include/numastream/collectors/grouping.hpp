#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "numastream/collectors/adapters.hpp"
#include "numastream/collectors/containers.hpp"
#include "numastream/collectors/group_tables.hpp"
#include "numastream/collectors/grouped_map.hpp"
#include "numastream/stages/filter_map.hpp"

namespace numastream {
namespace detail {

/// With `Unique`, a second element for a key is an error.
template <class E, class Key, class Downstream, class Unique>
struct grouping_fold {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  using group_fold = fold_for<Downstream, E>;
  using group_state = state_of<group_fold>;
  using state = group_tables<key_type, group_state>;
  using result = grouped_map<key_type, result_of<group_fold>>;
  using entries = std::vector<typename result::value_type>;
  static constexpr bool exact = false;  // The order of groups would differ.

  // Every block pays again for each key that it meets.
  static std::size_t smallest_block(std::size_t size, const run& /*owner*/) {
    return std::min<std::size_t>(size / 64, 1U << 18U);
  }

  [[nodiscard]] auto group_merger() const {
    return [this](const key_type& key, group_state& earlier, group_state&& later) {
      refuse_duplicate(key);
      downstream.merge(earlier, std::move(later));
    };
  }

  [[nodiscard]] state start() const { return state(arena); }

  NUMASTREAM_INLINE void add(state& groups, typename E::reference item) const {
    auto&& key = detail::call(key_of, item);
    group_state* group = groups.find(key);
    if (group == nullptr) {
      group = &groups.add(stored_key<key_type>(std::forward<decltype(key)>(key)), downstream.start(), group_merger());
    } else {
      refuse_duplicate(key);
    }
    downstream.add(*group, static_cast<typename E::reference>(item));
  }

  void merge(state& earlier, state&& later) const { earlier.append(std::move(later), group_merger()); }

  [[nodiscard]] result finish(state&& groups, const run& owner) const {
    if (!groups.overflowed()) {
      std::vector<map_partition> whole(1);
      entries finished = finish_table(groups.take_table(), whole[0], owner);
      return {std::move(finished), std::move(whole)};
    }
    groups.overflow();
    std::vector<map_partition> parts(state::partitions);
    std::vector<entries> finished(state::partitions);
    std::atomic<std::size_t> typical_size = 0;
    owner.for_each_task(state::partitions, [&](std::size_t part) {
      finished[part] = finish_table(groups.fold_partition(part, typical_size, group_merger()), parts[part], owner);
      typical_size = finished[part].size();
    });
    groups = start();
    std::size_t size = 0;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      parts[part].offset = std::exchange(size, size + finished[part].size());
    }
    entries all;
    all.reserve(size);
    advise_huge_pages(all.data(), size * sizeof(typename result::value_type));
    for (entries& some : finished) {
      for (auto& each : std::exchange(some, {})) all.push_back(std::move(each));
    }
    return {std::move(all), std::move(parts)};
  }

  static void refuse_duplicate([[maybe_unused]] const auto& key) {
    if constexpr (Unique::value) {
      throw error("to_map met the key" + key_in_message(key) + " twice: give it a merge function, or use grouping_by");
    }
  }

  [[nodiscard]] entries finish_table(typename state::table table, map_partition& part, const run& owner) const {
    part.index = std::move(table.index);
    entries finished;
    finished.reserve(table.entries.size());
    for (auto& [key, group] : table.entries) {
      finished.emplace_back(std::move(key), downstream.finish(std::move(group), owner));
    }
    return finished;
  }

  Key key_of;
  delegating_fold<group_fold> downstream;
  Unique uniqueness;
  mutable overflow_arena arena{};
};

template <class E, class Predicate, class Downstream>
struct partitioning_fold {
  static_assert(check_predicate<Predicate, E>());
  using side_fold = fold_for<Downstream, E>;
  struct state {
    state_of<side_fold> no;
    state_of<side_fold> yes;
  };
  static constexpr bool exact = side_fold::exact;

  [[nodiscard]] state start() const { return {downstream.start(), downstream.start()}; }
  NUMASTREAM_INLINE void add(state& sides, typename E::reference item) const {
    downstream.add(detail::call(holds, item) ? sides.yes : sides.no, static_cast<typename E::reference>(item));
  }
  void merge(state& earlier, state&& later) const {
    downstream.merge(earlier.no, std::move(later.no));
    downstream.merge(earlier.yes, std::move(later.yes));
  }
  [[nodiscard]] auto finish(state&& sides, const run& owner) const {
    group_table<bool, result_of<side_fold>> both;
    both.add(false, downstream.finish(std::move(sides.no), owner), hash_key(false));
    both.add(true, downstream.finish(std::move(sides.yes), owner), hash_key(true));
    return grouped_map<bool, result_of<side_fold>>(std::move(both.entries), {{.index = std::move(both.index)}});
  }

  Predicate holds;
  delegating_fold<side_fold> downstream;
};

template <class Key, class Value, class Merge, class Unique>
auto map_recipe(Key key, Value value, Merge merge, Unique uniqueness) {
  auto values = mapping(std::move(value), collecting_and_then(reducing(std::move(merge)), unwrap()));
  return make_recipe<grouping_fold>(std::move(key), std::move(values), uniqueness);
}

}  // namespace detail

/// A `grouped_map` from each `key(element)` to what `downstream` makes of its elements, in encounter order.
/// A key is a string, anything with `std::hash` and `==`, or a pair, tuple or vector of keys.
template <callback Key, collector Downstream = decltype(to<std::vector>())>
auto grouping_by(Key key, Downstream downstream = to<std::vector>()) {
  return detail::make_recipe<detail::grouping_fold>(std::move(key), std::move(downstream), std::false_type());
}

/// A `grouped_map` with the keys `false` and `true`, both always present.
template <callback Predicate, collector Downstream = decltype(to<std::vector>())>
auto partitioning_by(Predicate predicate, Downstream downstream = to<std::vector>()) {
  return detail::make_recipe<detail::partitioning_fold>(std::move(predicate), std::move(downstream));
}

/// A `grouped_map` from each `key(element)` to `value(element)`. Throws `error` on a duplicate key.
template <callback Key, callback Value>
auto to_map(Key key, Value value) {
  return detail::map_recipe(
      std::move(key), std::move(value), [](auto& /*first*/, auto&& /*never*/) {}, std::true_type());
}

/// The same, but the values of a key are combined with the associative `merge(earlier, later)`.
template <callback Key, callback Value, callback Merge>
auto to_map(Key key, Value value, Merge merge) {
  return detail::map_recipe(std::move(key), std::move(value), std::move(merge), std::false_type());
}

}  // namespace numastream
