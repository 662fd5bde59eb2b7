#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/keys/hashable.hpp"

namespace numastream::detail {

std::uint64_t hash_text(std::string_view text) noexcept;

/// SplitMix64's finaliser. `std::hash` of an integer is the integer, which would leave the leading bits empty.
constexpr std::uint64_t spread_bits(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

inline constexpr std::uint64_t first_multiplier = 0x9e3779b97f4a7c15U;
inline constexpr std::uint64_t second_multiplier = 0xd6e8feb86659fd93U;

/// Only its leading bits are well mixed, which are all that tables and partitions use. It can be undone.
constexpr std::uint64_t hash_of_integer(std::uint64_t key) noexcept {
  key = (key * first_multiplier) + second_multiplier;  // The sum keeps 0, a common key, from having the hash 0.
  return (key ^ (key >> 32U)) * second_multiplier;
}

/// What an odd number must be multiplied by to give 1, by Newton's method.
consteval std::uint64_t inverse_of(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  while (odd * inverse != 1) inverse *= 2 - (odd * inverse);
  return inverse;
}

constexpr std::uint64_t integer_with_hash(std::uint64_t hash) noexcept {
  hash *= inverse_of(second_multiplier);
  return ((hash ^ (hash >> 32U)) - second_multiplier) * inverse_of(first_multiplier);
}

/// Which of `partitions` a hash belongs to. They are in the order of their hashes.
constexpr std::size_t partition_of(std::uint64_t hash, std::size_t partitions) noexcept {
  return ((hash >> 32U) * partitions) >> 32U;
}

/// All the bytes of a text of 4 to 16, from overlapping loads. Most words and names are that long, and `memcmp` and
/// general hashes branch on their length, which the processor cannot predict.
struct short_text {
  static bool fits(std::string_view text) noexcept { return text.size() - 4 <= 12; }

  NUMASTREAM_INLINE explicit short_text(std::string_view text) noexcept {
    const auto load = [&](std::size_t offset) NUMASTREAM_INLINE {
      std::uint32_t word = 0;
      __builtin_memcpy(&word, text.data() + offset, sizeof word);
      return std::uint64_t{word};
    };
    const std::size_t step = text.size() / 8 * 4;
    front = load(0) << 32U | load(step);
    back = load(text.size() - 4) << 32U | load(text.size() - 4 - step);
  }

  std::uint64_t front;
  std::uint64_t back;
};

NUMASTREAM_INLINE inline std::uint64_t hash_any_text(std::string_view text) noexcept {
  if (!short_text::fits(text)) return hash_text(text);
  const short_text words(text);
  __extension__ using wide = unsigned __int128;
  const wide product = wide{words.front ^ 0xbf58476d1ce4e5b9U} * (words.back ^ 0x94d049bb133111ebU);
  return spread_bits((static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U)) + text.size());
}

NUMASTREAM_INLINE inline bool same_text(std::string_view a, std::string_view b) noexcept {
  if (a.size() != b.size() || !short_text::fits(a)) return a == b;
  const short_text first(a);
  const short_text second(b);
  return ((first.front ^ second.front) | (first.back ^ second.back)) == 0;
}

template <class T>
NUMASTREAM_INLINE inline std::uint64_t hash_key(const T& key);
template <class A, class B>
NUMASTREAM_INLINE inline bool same_key(const A& a, const B& b);

// Ranges are not inlined, since a recursive type comes back to them.
template <class T>
std::uint64_t hash_range(const T& items) {
  std::uint64_t combined = 0;
  for (const auto& each : items) {
    combined = (kind_of_key<T> == key_kind::hash_set ? combined : spread_bits(combined + 1)) + detail::hash_key(each);
  }
  return combined;
}

template <class A, class B>
bool same_range(const A& a, const B& b) {
  const auto same = [](const auto& own, const auto& other) { return detail::same_key(own, other); };
  if constexpr (kind_of_key<A> == key_kind::hash_set) {
    // The elements' hashes pair them off in a sort's time, where std::is_permutation would take the square.
    using entry = std::pair<std::uint64_t, const typename A::value_type*>;
    const auto by_hash = [](const auto& items) {
      std::vector<entry> entries;
      entries.reserve(items.size());
      for (const auto& each : items) entries.emplace_back(detail::hash_key(each), std::addressof(each));
      std::ranges::sort(entries, {}, &entry::first);
      return entries;
    };
    return a.size() == b.size() && std::ranges::is_permutation(by_hash(a), by_hash(b), [&](entry own, entry other) {
             return own.first == other.first && same(*own.second, *other.second);
           });
  } else if constexpr (std::integral<part_of<A>>) {
    return std::equal(std::ranges::begin(a), std::ranges::end(a), std::ranges::begin(b), std::ranges::end(b));
  } else {
    return std::ranges::equal(a, b, same);
  }
}

template <class T>
NUMASTREAM_INLINE inline std::uint64_t hash_parts(const T& key) {
  if constexpr (kind_of_key<T> == key_kind::parts) {
    return detail::with_parts(key, [](const auto&... parts) NUMASTREAM_INLINE {
      std::uint64_t combined = 0;
      ((combined = spread_bits(combined + 1) + detail::hash_key(parts)), ...);
      return combined;
    });
  } else if constexpr (kind_of_key<T> == key_kind::choice) {
    return spread_bits(detail::index_of_choice(key)) +
           detail::with_chosen([](const auto& held) { return detail::hash_key(held); }, key);
  } else {
    return detail::hash_range(key);
  }
}

template <class A, class B>
NUMASTREAM_INLINE inline bool same_parts(const A& a, const B& b) {
  if constexpr (kind_of_key<A> == key_kind::parts) {
    return detail::with_parts_of_both(a, b, [](const auto&... own) NUMASTREAM_INLINE {
      return [&](const auto&... other) NUMASTREAM_INLINE { return (detail::same_key(own, other) && ...); };
    });
  } else if constexpr (kind_of_key<A> == key_kind::choice) {
    return detail::index_of_choice(a) == detail::index_of_choice(b) &&
           detail::with_chosen([](const auto& own, const auto& other) { return detail::same_key(own, other); }, a, b);
  } else {
    return detail::same_range(a, b);
  }
}

/// A key whose own `==` fails on a NaN in it is then taken by its parts.
template <class T>
concept may_hide_nan = holds_floating_point<T> && hashable_by_parts<T>;

/// A view and its kept form have the same hash.
template <class T>
NUMASTREAM_INLINE inline std::uint64_t hash_key(const T& key) {
  if constexpr (text_key<T>) {
    return hash_any_text(detail::as_text(key));
  } else if constexpr (integer_key<T>) {
    return hash_of_integer(static_cast<std::uint64_t>(key));
  } else if constexpr (std::floating_point<T>) {
    return __builtin_isnan(key) != 0 ? 0 : spread_bits(std::hash<T>()(key));
  } else if constexpr (hashed_as_bytes<T>) {
    return hash_any_text({reinterpret_cast<const char*>(&key), sizeof key});
  } else if constexpr (hashed_by_month<T>) {
    return detail::hash_key(std::pair(key.year(), key.month()));
  } else if constexpr (has_own_hash<T>) {
    if constexpr (may_hide_nan<T>) {
      if (!(key == key)) return detail::hash_parts(key);  // NOLINT(misc-redundant-expression)
    }
    return spread_bits(std::hash<T>()(key));
  } else {
    detail::require_all_fields_compared(key);
    return detail::hash_parts(key);
  }
}

/// `==`, except that NaN equals itself, as in Java. The types may differ as a view does from its kept form.
template <class A, class B>
NUMASTREAM_INLINE inline bool same_key(const A& a, const B& b) {
  if constexpr (text_key<A>) {
    return same_text(detail::as_text(a), detail::as_text(b));
  } else if constexpr (std::floating_point<A>) {
    return a == b || (__builtin_isnan(a) != 0 && __builtin_isnan(b) != 0);
  } else if constexpr (!has_own_equality<A>) {
    return detail::same_parts(a, b);
  } else if constexpr (may_hide_nan<A>) {
    return a == b || (!(a == a) && detail::same_parts(a, b));  // NOLINT(misc-redundant-expression)
  } else {
    return static_cast<bool>(a == b);
  }
}

}  // namespace numastream::detail
