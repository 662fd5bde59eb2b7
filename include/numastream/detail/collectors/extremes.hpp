#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/collectors/collector.hpp"
#include "numastream/detail/keys/ordering.hpp"
#include "numastream/detail/pipeline/kept_key.hpp"

namespace numastream::detail {

struct no_key {
  no_key() = default;
  template <class Key>
  explicit no_key(const Key& /*key*/) noexcept {}
};

/// The first element with the least key, or with `Greatest` the greatest.
template <class E, class Key, class Greatest>
struct extreme_fold {
  static constexpr bool is_own_key = std::same_as<Key, std::identity>;
  using key_type = typename std::conditional_t<is_own_key, std::type_identity<no_key>, kept_key<Key, E>>::type;

  struct champion {
    champion() = default;
    template <class K>
    champion(K&& its_key, typename E::reference winner)
        : key(stored_key<key_type>(std::forward<K>(its_key))), item(static_cast<typename E::reference>(winner)) {}

    [[nodiscard]] const auto& rank() const noexcept {
      if constexpr (is_own_key) {
        return item;
      } else {
        return key;
      }
    }

    void serialize(auto& archive) { archive(key, item); }

    [[no_unique_address]] key_type key;
    kept_t<E> item;
  };
  static_assert(check_ordered<std::conditional_t<is_own_key, typename E::value, key_type>>());
  using state = std::optional<champion>;
  static constexpr bool exact = is_own_key && std::integral<typename E::value>;

  NUMASTREAM_INLINE static bool beats(const auto& key, const state& best) {
    if (!best) return true;
    return Greatest::value ? detail::sorts_before(best->rank(), key) : detail::sorts_before(key, best->rank());
  }

  [[nodiscard]] static state start() { return {}; }
  NUMASTREAM_INLINE void add(state& best, typename E::reference item) const {
    auto&& key = detail::call(key_of, item);
    if (beats(key, best)) best.emplace(std::forward<decltype(key)>(key), static_cast<typename E::reference>(item));
  }
  NUMASTREAM_INLINE static void add_to_value(champion& best, typename E::reference item)
    requires is_own_key && std::is_arithmetic_v<typename E::value>
  {
    const bool better = Greatest::value ? detail::sorts_before(best.item, item) : detail::sorts_before(item, best.item);
    if constexpr (std::integral<typename E::value>) {
      best.item = better ? item : best.item;
    } else if (better) [[unlikely]] {
      best.item = item;
    }
  }
  static void merge(state& earlier, state&& later) {
    if (later && beats(later->rank(), earlier)) earlier.emplace(std::move(*later));
  }
  [[nodiscard]] static std::optional<kept_t<E>> finish(state&& best, const run& /*owner*/) {
    if (!best) return std::nullopt;
    return std::optional<kept_t<E>>(std::in_place, std::move(best->item));
  }

  Key key_of;
  Greatest direction;
};

}  // namespace numastream::detail
