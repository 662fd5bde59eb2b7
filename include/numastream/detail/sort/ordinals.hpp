#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>

#include "numastream/detail/keys/ordering.hpp"
#include "numastream/detail/schedule/run.hpp"
#include "numastream/detail/sort/records.hpp"
#include "numastream/placed_array.hpp"

// Numbers and strings are sorted as unsigned integers, by code that is compiled once.
namespace numastream::detail {

template <class T>
concept ordinal_key = sizeof(T) <= sizeof(std::uint64_t) && std::is_arithmetic_v<T>;

inline constexpr std::uint64_t top_bit = std::uint64_t{1} << 63U;

template <std::integral T>
constexpr std::uint64_t ordinal_mask(sort_order order) noexcept {
  return (std::is_signed_v<T> ? top_bit : 0) ^ (order == descending ? ~std::uint64_t{0} : 0);
}

/// An integer that sorts as `sorts_before` sorts the key.
template <ordinal_key T>
NUMASTREAM_INLINE constexpr std::uint64_t ordinal_of(T key, sort_order order) noexcept {
  if constexpr (std::integral<T>) {
    return static_cast<std::uint64_t>(+key) ^ ordinal_mask<T>(order);
  } else {
    if (__builtin_isnan(key) != 0) return std::numeric_limits<std::uint64_t>::max();
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(key) + 0.0);  // The sum makes -0 equal to 0.
    return bits ^ (-(bits >> 63U) | top_bit) ^ ordinal_mask<unsigned>(order);
  }
}

/// An element's key and where the element is. Compared as one 128-bit number, ties fall in encounter order.
struct alignas(16) keyed_index {
  std::uint64_t index;
  std::uint64_t ordinal;
};

/// A stable sort by ordinal.
void sort_keys(const sort_source& in, keyed_index* out, const run& owner);
placed_array<keyed_index> sort_keys(placed_array<keyed_index> keys, const run& owner);

placed_array<void*> addresses_in_order(std::span<void* const> addresses, std::span<const keyed_index> keys,
                                       const run& owner);

/// The indices of `texts`, in stable sorted order.
placed_array<keyed_index> sort_texts(std::span<const std::string_view> texts, sort_order order, const run& owner);

}  // namespace numastream::detail
