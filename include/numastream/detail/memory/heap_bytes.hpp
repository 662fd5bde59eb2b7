#pragma once

#include <cstddef>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>

#include "numastream/detail/memory/hooks.hpp"
#include "numastream/detail/types/structure.hpp"

namespace numastream::detail {

/// An estimate of the memory that a value owns beyond its own size. Without `Hooks`, no `serialize` is compiled for it.
/// `BySize` leaves spare capacity out, so that a value weighs the same after it has been to disk or to another rank.
template <bool Hooks = true, bool BySize = false, class T>
std::size_t heap_bytes(const T& value);

template <bool BySize>
struct field_measurer {
  template <class Field>
  void operator()(const Field& field) {
    total += detail::heap_bytes<true, BySize>(field);
  }
  void memory(const void* /*data*/, std::size_t size) { total += size; }

  std::size_t total = 0;
};

/// What `malloc` takes for a request.
constexpr std::size_t allocated_bytes(std::size_t size) noexcept { return size == 0 ? 0 : (size + 23) / 16 * 16; }

/// A container's own allocations, without what its elements own.
template <bool BySize, class T>
std::size_t container_bytes(const T& items) {
  constexpr std::size_t item_size = sizeof(typename T::value_type);
  if constexpr (is_a<T, std::basic_string>) {
    const std::size_t length = BySize ? items.size() : items.capacity();
    return length > T().capacity() ? allocated_bytes((length + 1) * item_size) : 0;
  } else if constexpr (requires { items.capacity(); }) {
    return allocated_bytes((BySize ? items.size() : items.capacity()) * item_size);
  } else if constexpr (std::ranges::random_access_range<const T>) {
    return (static_cast<std::size_t>(std::ranges::distance(items)) * item_size) + 600;  // A deque always has a block.
  } else {
    return static_cast<std::size_t>(std::ranges::distance(items)) * allocated_bytes(item_size + 32);
  }
}

template <bool Hooks, bool BySize, class T>
std::size_t heap_bytes_of_parts(const T& value) {
  std::size_t total = 0;
  detail::for_each_part(value, [&](const auto& part) { total += detail::heap_bytes<Hooks, BySize>(part); });
  return total;
}

template <bool Hooks, bool BySize, class T>
std::size_t heap_bytes(const T& value) {
  constexpr structure made = structure_of<T>;
  if constexpr (std::is_trivially_destructible_v<T>) {
    return 0;
  } else if constexpr (requires { value.template owned_bytes<Hooks, BySize>(); }) {
    return value.template owned_bytes<Hooks, BySize>();
  } else if constexpr (made == structure::container && std::ranges::forward_range<const T>) {
    if constexpr (std::is_trivially_destructible_v<typename T::value_type>) return container_bytes<BySize>(value);
    return container_bytes<BySize>(value) + heap_bytes_of_parts<Hooks, BySize>(value);
  } else if constexpr (made == structure::owner && std::ranges::contiguous_range<const T>) {
    std::size_t total = 0;
    for (const auto& each : value) total += sizeof each + detail::heap_bytes<Hooks, BySize>(each);
    return total;
  } else if constexpr (filesystem_path<T>) {
    return 8 * detail::heap_bytes<Hooks, BySize>(value.native());  // It keeps each component too.
  } else if constexpr (is_a<T, std::unique_ptr> && requires { sizeof(*value); }) {
    return value ? allocated_bytes(sizeof(*value)) + detail::heap_bytes<Hooks, BySize>(*value) : 0;
  } else if constexpr (made != structure::opaque && made != structure::owner && made != structure::container) {
    return heap_bytes_of_parts<Hooks, BySize>(value);
  } else if constexpr (requires { requires Hooks && hooked<T>; }) {
    archive<field_measurer<BySize>> fields;
    detail::call_hook(const_cast<T&>(value), fields);
    return fields.visit.total;
  } else {
    return sizeof(T);  // It does not show what it owns.
  }
}

}  // namespace numastream::detail
