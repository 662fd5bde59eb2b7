#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "numastream/detail/types/structure.hpp"

namespace numastream::detail {

/// A stored file's header holds these values, so they must not change.
enum class element_kind : std::uint32_t { record, unsigned_integer, signed_integer, floating_point, boolean, complex };

/// What a file knows of its elements: each is `components` scalars of one kind and size.
struct element_type {
  element_kind kind = element_kind::record;
  std::uint32_t scalar_size = 1;
  std::uint32_t components = 1;

  [[nodiscard]] constexpr std::size_t size() const noexcept { return std::size_t{scalar_size} * components; }

  /// Such as `uint64`, `float32[3]` or `24-byte record`. A record's description, if there is one, follows that.
  [[nodiscard]] std::string name(std::string_view description = {}) const;

  friend constexpr bool operator==(const element_type&, const element_type&) = default;
};

template <class T>
consteval element_kind kind_of() {
  if constexpr (std::is_enum_v<T>) return kind_of<std::underlying_type_t<T>>();
  if (std::same_as<T, bool>) return element_kind::boolean;
  if (std::signed_integral<T>) return element_kind::signed_integer;
  if (std::unsigned_integral<T>) return element_kind::unsigned_integer;
  if (std::floating_point<T>) return element_kind::floating_point;
  return complex_number<T> ? element_kind::complex : element_kind::record;
}

template <class T>
inline constexpr element_type element_type_of{kind_of<T>(), sizeof(T), 1};

template <class T, std::size_t N>
  requires(N > 0)
inline constexpr element_type element_type_of<std::array<T, N>>{element_type_of<T>.kind, element_type_of<T>.scalar_size,
                                                                element_type_of<T>.components* N};

}  // namespace numastream::detail
