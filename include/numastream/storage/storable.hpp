#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "numastream/pipeline/element.hpp"

namespace numastream {
namespace detail {

template <class T>
consteval bool holds_address();

/// A stand-in that initialises any field but one that holds an address.
struct addressless_field {
  explicit addressless_field(std::size_t position);
  addressless_field(const addressless_field&) = delete;
  template <class T>
    requires(!holds_address<T>())
  operator T() const&;
  template <class T>
    requires(holds_address<T>())
  operator T() const& = delete;
};

/// True for pointers, views, and plain structs with one among their fields. A class's private fields cannot be seen.
template <class T>
consteval bool holds_address() {
  if constexpr (!std::is_class_v<T>) {
    return std::is_pointer_v<T>;
  } else if constexpr (!lends_storage<T>) {
    return !is_self_contained<T>();
  } else if constexpr (std::is_aggregate_v<T> && !is_self_contained<T>()) {
    constexpr auto fields = std::make_index_sequence<field_count<T>()>();
    return takes<T, any_field>(fields) && !takes<T, addressless_field>(fields);
  } else {
    return false;
  }
}

}  // namespace detail

/// A type whose bytes mean the same in a file: trivially copyable, with no pointer or view, and up to 16 MiB.
template <class T>
concept storable =
    std::is_trivially_copyable_v<T> && sizeof(T) <= (std::size_t{16} << 20U) && !detail::holds_address<T>();

}  // namespace numastream
