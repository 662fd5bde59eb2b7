#pragma once

#include <algorithm>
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
  void add_group(Found&& key, std::uint64_t hash, group_state&& state) {
    note_kept(32 + sizeof(K) + sizeof(state));
    table.keys.add(std::forward<Found>(key), hash);
    table.groups.push_back({unknown_place, std::move(state)});
  }

  template <bool Hooks, bool BySize>
  [[nodiscard]] std::size_t owned_bytes() const {
    return table.size_in_bytes() + table.template contents_bytes<Hooks, BySize>();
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
        archive(static_cast<const K&>(table.keys.take(number)), table.groups[number].state);
      }
    }
  }

  worker_groups<K, Fold, Unique>* worker = nullptr;
  shared_groups<K, Fold, Unique>* shared = nullptr;
  group_table<K, group_state> table;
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

  // A table that lasts for one block pays again for each key that it meets.
  [[nodiscard]] static std::size_t smallest_block(std::size_t size, const run& /*owner*/) noexcept {
    return shared::is_exact ? 1 : std::min<std::size_t>(size / 64, 262144);
  }
  [[nodiscard]] static state start() noexcept { return {}; }

  NUMASTREAM_INLINE void add(state& groups, typename E::reference item) const {
    if (groups.worker != nullptr) [[likely]] {
      groups.worker->add(detail::call(key_of, item), static_cast<typename E::reference>(item));
    } else {
      add_to_table(groups, static_cast<typename E::reference>(item));
    }
  }

  void merge(state& earlier, state&& later) const {
    for (std::size_t number = 0; number < later.table.size(); ++number) {
      auto&& key = later.table.keys.take(number);
      const std::uint64_t hash = later.table.keys.index().hash_of(number);
      auto& added = later.table.groups[number].state;
      if (auto* const found = find(earlier, key, hash)) {
        rules.merge(*found, std::move(added));
      } else {
        earlier.add_group(std::move(key), hash, std::move(added));  // NOLINT(bugprone-move-forwarding-reference)
      }
    }
  }

  [[nodiscard]] result finish(state&& groups, const run& owner) const {
    if (groups.shared != nullptr) return groups.shared->finish();
    using pair = typename result::value_type;
    return result(heap_array<pair>(groups.table.size(), [&](std::size_t number) {
      return pair(groups.table.keys.take(number),
                  rules.downstream.finish(std::move(groups.table.groups[number].state), owner));
    }));
  }

  void for_each_sharing(state& groups, const auto& visit) const { visit(*this, groups); }
  template <bool AcrossRanks>
  [[nodiscard]] std::unique_ptr<shared_state> share(const block_plan& plan, const run& owner) const {
    return std::make_unique<shared_groups_on<key_type, group_fold, Unique::value, AcrossRanks>>(rules, plan, owner);
  }
  static void begin_block(state& groups, shared_state& all, const block& at) {
    groups.worker = &static_cast<shared&>(all).begin_block(at);
  }
  static void end_block(state& groups) { groups.worker->end_block(); }
  static void attach(state& groups, shared_state& all) noexcept { groups.shared = &static_cast<shared&>(all); }

  NUMASTREAM_INLINE state_of<group_fold>* find(state& groups, const auto& key, std::uint64_t hash) const {
    const std::uint32_t number = groups.table.keys.find(key, hash);
    if (number == key_index::absent) return nullptr;
    if constexpr (Unique::value) rules.refuse_duplicate(key);
    return &groups.table.groups[number].state;
  }

  // By value where it can, so that the loop over a whole stream need not keep each element in memory.
  using passed =
      std::conditional_t<std::is_scalar_v<typename E::value> && std::is_rvalue_reference_v<typename E::reference>,
                         typename E::value, typename E::reference>;

  [[gnu::noinline]] void add_to_table(state& groups, passed item) const {
    auto&& key = detail::call(key_of, item);
    const std::uint64_t hash = detail::hash_key(key);
    auto* found = find(groups, key, hash);
    if (found == nullptr) {
      groups.add_group(std::forward<decltype(key)>(key), hash, rules.start());
      found = &groups.table.groups.back().state;
    }
    rules.downstream.add(*found, static_cast<typename E::reference>(item));
  }

  Key key_of;
  group_rules<group_fold, Unique::value> rules;
  Unique uniqueness;
};

}  // namespace numastream::detail
