#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/shared_groups.hpp"
#include "numastream/detail/pipeline/kept_key.hpp"

namespace numastream::detail {

/// A grouping over the whole stream keeps its groups in `shared_groups`, and this only points there.
/// One inside another's groups has too many instances for that, and keeps a plain table.
template <class K, fold Fold, bool Unique>
struct grouping_state {
  using group_state = state_of<Fold>;
  static constexpr bool keeps_elements = detail::keeps_elements<group_state>;

  grouping_state() noexcept {}  // NOLINT(modernize-use-equals-default): as an aggregate it would spill by its fields.

  template <class Found>
  group_state& add_group(Found&& key, std::uint64_t hash, group_state&& state) {
    note_kept(32 + sizeof(K) + sizeof(state));
    return table.add(std::forward<Found>(key), hash, {std::move(state)}).state;
  }

  template <bool Hooks, bool BySize>
  [[nodiscard]] std::size_t owned_bytes() const {
    return table.size_in_bytes() + contents_bytes<Hooks, BySize>(table);
  }

  template <class Archive>
    requires spillable<K> && spillable<group_state>
  void serialize(Archive& archive) {
    std::size_t size = table.size();
    archive(size);
    for (std::size_t number = 0; number < size; ++number) {
      if constexpr (Archive::is_loading::value) {
        K key = detail::take<K>(archive.visit.in);
        const std::uint64_t hash = detail::hash_key(key);
        add_group(std::move(key), hash, detail::take<group_state>(archive.visit.in));
      } else {
        archive(table.entries()[number].key, table.entries()[number].value.state);
      }
    }
  }

  worker_groups<K, Fold, Unique>* worker = nullptr;
  shared_groups<K, Fold, Unique>* shared = nullptr;
  struct inner_group {
    group_state state;
  };
  key_table<K, inner_group> table;
};

template <class K, fold Fold, bool Unique>
struct travels_as<grouping_state<K, Fold, Unique>> {
  using parts = type_list<K, state_of<Fold>>;
};

/// With `Unique`, a second element for a key is an error.
template <class E, class Key, class Downstream, class Unique>
struct grouping_fold {
  using key_type = kept_key_t<Key, E>;
  static_assert(check_hashable<key_type>());
  using group_fold = fold_for<Downstream, E>;
  using state = grouping_state<key_type, group_fold, Unique::value>;
  using shared = shared_groups<key_type, group_fold, Unique::value>;
  using result = grouped_map<key_type, result_of<group_fold>>;
  static constexpr bool exact = false;  // The order of groups would differ.
  static constexpr bool shares_state = true;
  static constexpr bool has_adder = true;

  // A table that lasts for one block pays again for each key that it meets. But a block should lie within a stripe.
  [[nodiscard]] static std::size_t smallest_block(std::size_t size, const run& /*owner*/) noexcept {
    return shared::is_exact ? 1 : std::min(size / 64, 4 * ordered_block_for(size));
  }
  [[nodiscard]] static state start() noexcept { return {}; }

  /// For a loop over the stream itself.
  NUMASTREAM_INLINE static bool with_adder(state& groups, const auto& loop) { return groups.worker->with_adder(loop); }
  template <class Adder>
    requires(!std::same_as<std::remove_const_t<Adder>, state>)
  NUMASTREAM_INLINE void add(Adder& adder, typename E::reference item) const {
    adder(detail::call(key_of, item), static_cast<typename E::reference>(item));
  }

  void add(state& groups, typename E::reference item) const {
    if (groups.worker != nullptr) {
      return groups.worker->add(detail::call(key_of, item), static_cast<typename E::reference>(item));
    }
    auto&& key = detail::call(key_of, item);
    const std::uint64_t hash = detail::hash_key(key);
    auto* found = find(groups, key, hash);
    if (found == nullptr) found = &groups.add_group(std::forward<decltype(key)>(key), hash, rules.start());
    rules.downstream.add(*found, static_cast<typename E::reference>(item));
  }

  void merge(state& earlier, state&& later) const {
    for (auto& [key, added] : later.table.entries()) {
      const std::uint64_t hash = detail::hash_key(key);
      if (auto* const found = find(earlier, key, hash)) {
        rules.merge(*found, std::move(added.state));
      } else {
        earlier.add_group(std::move(key), hash, std::move(added.state));
      }
    }
  }

  [[nodiscard]] result finish(state&& groups, const run& owner) const {
    if (groups.shared != nullptr) return groups.shared->finish();
    using pair = typename result::value_type;
    return result(heap_array<pair>(groups.table.size(), [&](std::size_t number) {
      auto& each = groups.table.entries()[number];
      return pair(std::move(each.key), rules.downstream.finish(std::move(each.value.state), owner));
    }));
  }

  void for_each_sharing(state& groups, const auto& visit) const { visit(*this, groups); }
  template <bool AcrossRanks>
  [[nodiscard]] std::unique_ptr<shared_state> share(std::size_t elements, const run& owner) const {
    return std::make_unique<shared_groups_on<key_type, group_fold, Unique::value, AcrossRanks>>(rules, elements, owner);
  }
  static void begin_block(state& groups, shared_state& all, const block& at) {
    groups.worker = &static_cast<shared&>(all).begin_block(at);
  }
  static void end_block(state& groups) { groups.worker->end_block(); }
  static void attach(state& groups, shared_state& all) noexcept { groups.shared = &static_cast<shared&>(all); }

  NUMASTREAM_INLINE state_of<group_fold>* find(state& groups, const auto& key, std::uint64_t hash) const {
    auto* const found = groups.table.find(key, hash);
    if (found == nullptr) return nullptr;
    if constexpr (Unique::value) rules.refuse_duplicate(key);
    return &found->state;
  }

  Key key_of;
  group_rules<group_fold, Unique::value> rules;
  Unique uniqueness;
};

}  // namespace numastream::detail
