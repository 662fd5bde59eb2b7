#pragma once

#include <concepts>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/types/traits.hpp"

namespace numastream::detail {

/// True if some numbers of type `From` are not values of the integer type `To`. Conversions between one-byte types
/// count as safe.
template <class From, class To>
concept may_change_value =
    std::is_arithmetic_v<From> && std::integral<To> && !std::same_as<To, bool> &&
    (sizeof(From) > 1 || sizeof(To) > 1) &&
    (std::floating_point<From> || std::numeric_limits<From>::digits > std::numeric_limits<To>::digits ||
     (std::is_signed_v<From> && std::is_unsigned_v<To>));

[[noreturn]] void throw_not_representable(long double value, std::string_view type);

template <std::integral To, class From>
NUMASTREAM_INLINE inline bool is_representable(From value) noexcept {
  if constexpr (std::floating_point<From>) {
    constexpr From end = 2 * static_cast<From>((std::numeric_limits<To>::max() / 2) + 1);
    return value >= static_cast<From>(std::numeric_limits<To>::min()) && value < end &&
           static_cast<From>(static_cast<To>(value)) == value;
  } else if constexpr (std::same_as<To, char>) {
    return is_representable<signed char>(value) || is_representable<unsigned char>(value);  // As `toupper` gives them.
  } else {
    To result;
    return !__builtin_add_overflow(+value, 0, &result);
  }
}

/// Throws `error` if making a `To` of `value` would change an integer: itself, or in a pair or an optional.
template <class To, class From>
NUMASTREAM_INLINE inline void require_representable(const From& value) {
  if constexpr (may_change_value<From, To>) {
    if (!detail::is_representable<To>(value)) [[unlikely]] {
      throw_not_representable(static_cast<long double>(value), type_name<To>());
    }
  } else if constexpr (is_a<To, std::pair> && is_a<From, std::pair>) {
    detail::require_representable<std::remove_const_t<typename To::first_type>>(value.first);
    detail::require_representable<std::remove_const_t<typename To::second_type>>(value.second);
  } else if constexpr (is_a<To, std::optional> && is_a<From, std::optional>) {
    if (value) detail::require_representable<typename To::value_type>(*value);
  } else if constexpr (is_a<To, std::optional>) {
    detail::require_representable<typename To::value_type>(value);
  }
}

/// A `static_cast<To>` that throws if it would change an integer. The library's own conversions use it.
template <class To, class From>
NUMASTREAM_INLINE inline To convert(From&& value) {
  detail::require_representable<To>(value);
  return static_cast<To>(std::forward<From>(value));
}

}  // namespace numastream::detail
