#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/keys/kinds.hpp"
#include "numastream/pipeline/callback.hpp"

namespace numastream::detail {

std::uint64_t hash_text(std::string_view text) noexcept;

/// SplitMix64's finaliser. `std::hash` of an integer is the integer, and tables use both ends of a hash.
constexpr std::uint64_t spread_bits(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// A quicker and weaker hash, of `64 - shift` bits, for caches. 0 goes to the first slot, and 1 to the second half.
template <integer_key K>
NUMASTREAM_INLINE inline std::size_t slot_by_top_bits(K key, unsigned shift) noexcept {
  return (static_cast<std::uint64_t>(key) * 0x9e3779b97f4a7c15U) >> shift;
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
concept has_std_hash = requires(const T& key) { std::hash<T>()(key); };

/// A vector, deque or array. Another type's `==` need not go element by element.
template <class T>
concept sequence_key = !has_std_hash<T> && !requires { typename T::traits_type; } &&
                       (requires { typename T::allocator_type; } || requires { std::tuple_size<T>::value; }) &&
                       requires(const T& key) { key[key.size()], key.begin() != key.end(), key == key; };

template <class T>
consteval bool check_hashable() {
  if constexpr (composite_key<T>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (check_hashable<part_of<T, I>>() && ...);
    }(part_indices<T>());
  } else if constexpr (sequence_key<T>) {
    return check_hashable<std::remove_cv_t<typename T::value_type>>();
  } else {
    static_assert(has_std_hash<T>,
                  "numastream: this key has no std::hash. Specialise std::hash for it, or use its fields as the key, "
                  "in a std::pair or std::tuple");
    static_assert(std::equality_comparable<T>,
                  "numastream: this key has no operator==. Add `bool operator==(const T&) const = default;` to it");
    return true;
  }
}

/// A view and its kept form have the same hash.
template <class T>
NUMASTREAM_INLINE inline std::uint64_t hash_key(const T& key) {
  [[maybe_unused]] std::uint64_t combined = 0;
  [[maybe_unused]] const auto combine = [&](const auto&... parts) {
    ((combined = spread_bits(combined + 1) + detail::hash_key(parts)), ...);
  };
  if constexpr (text_key<T>) {
    return hash_any_text(detail::as_text(key));
  } else if constexpr (composite_key<T>) {
    std::apply(combine, key);
    return combined;
  } else if constexpr (sequence_key<T>) {
    for (const auto& part : key) combine(part);
    return combined;
  } else if constexpr (integer_key<T>) {
    return spread_bits(static_cast<std::uint64_t>(key));
  } else if constexpr (std::floating_point<T>) {
    return __builtin_isnan(key) != 0 ? 0 : spread_bits(std::hash<T>()(key));
  } else {
    return spread_bits(std::hash<T>()(key));
  }
}

/// `==`, except that NaN equals itself, as in Java.
template <class A, class B>
NUMASTREAM_INLINE inline bool same_key(const A& a, const B& b) {
  if constexpr (text_key<A>) {
    return same_text(detail::as_text(a), detail::as_text(b));
  } else if constexpr (composite_key<A>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (detail::same_key(std::get<I>(a), std::get<I>(b)) && ...);
    }(part_indices<A>());
  } else if constexpr (std::floating_point<A>) {
    return a == b || (__builtin_isnan(a) != 0 && __builtin_isnan(b) != 0);
  } else {
    return a == b;
  }
}

template <class Key, class E>
struct kept_key {
  static_assert(check_function<Key, looked_at<E>>());
  using found = mapped<Key, E, looked_at<E>>;
  using type = typename std::conditional_t<std::is_pointer_v<std::decay_t<typename found::value>> &&
                                               text_key<typename found::value>,
                                           std::type_identity<std::string>, kept<found>>::type;
};

/// The type in which the key that `Key` gives for an `E` is stored.
template <class Key, class E>
using kept_key_t = typename kept_key<Key, E>::type;

}  // namespace numastream::detail
