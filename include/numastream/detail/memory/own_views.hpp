#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <ranges>
#include <vector>

#include "numastream/detail/memory/spillable.hpp"
#include "numastream/detail/types/borrowing.hpp"

// A view is written as its address. That is wrong if it points into the value being written, which comes back
// elsewhere.
namespace numastream::detail {

template <class Action>
struct field_visitor {
  template <class Field>
  void operator()(const Field& field) const {
    action(field);
  }
  static void memory(const void* /*data*/, std::size_t /*size*/) {}

  const Action& action;
};

/// Calls `action` for each part that is written with a value, one level down.
template <class T, class Action>
void for_each_written_part(const T& value, const Action& action) {
  if constexpr (encoding_of<T>() == encoding::hook) {
    archive<field_visitor<Action>> fields{{action}};
    detail::call_hook(const_cast<T&>(value), fields);
  } else {
    detail::for_each_part(value, action);
  }
}

/// The addresses that a value holds. Any word of a view, or of a class with private fields, may be one.
class address_list {
 public:
  template <class T>
  explicit address_list(const T& value) {
    add_from(value);
    std::ranges::sort(addresses_);
  }

  [[nodiscard]] bool empty() const noexcept { return addresses_.empty(); }

  /// Whether one of them points to `value`, or to what it owns.
  template <class T>
  [[nodiscard]] bool points_into(const T& value) const {
    bool found = has_within(std::addressof(value), 0, sizeof(T));
    if constexpr (structure_of<T> == structure::container && std::ranges::contiguous_range<const T>) {
      found |= has_within(std::ranges::data(value), 0, std::ranges::size(value) * sizeof(part_of<T>));
      if constexpr (std::is_trivially_copyable_v<part_of<T>>) return found;
    }
    if constexpr (!std::is_trivially_copyable_v<T>) {
      // An iterator points to the links in front of its element.
      constexpr bool linked = structure_of<T> == structure::container && !std::ranges::random_access_range<const T>;
      detail::for_each_written_part(value, [&](const auto& part) {
        found = found || points_into(part) || (linked && has_within(std::addressof(part), 4 * sizeof(void*), 0));
      });
    }
    return found;
  }

 private:
  template <class T>
  void add_from(const T& value) {
    if constexpr (self_contained<T>) {
      return;
    } else if constexpr (encoding_of<T>() == encoding::raw &&
                         (structure_of<T> == structure::view || structure_of<T> == structure::opaque)) {
      const std::size_t first = addresses_.size();
      addresses_.resize(first + (sizeof(T) / sizeof(std::uintptr_t)));
      std::memcpy(&addresses_[first], std::addressof(value), (addresses_.size() - first) * sizeof(std::uintptr_t));
    } else {
      detail::for_each_written_part(value, [this](const auto& part) { this->add_from(part); });
    }
  }

  [[nodiscard]] bool has_within(const void* place, std::size_t before, std::size_t after) const noexcept {
    const auto address = reinterpret_cast<std::uintptr_t>(place);
    const auto next = std::ranges::lower_bound(addresses_, address - before);
    return next != addresses_.end() && *next < address + after;
  }

  std::vector<std::uintptr_t> addresses_;
};

template <class T>
bool points_into_itself(const T& value) {
  if constexpr (std::is_trivially_copyable_v<T> || self_contained<T>) {
    return false;
  } else {
    const address_list addresses(value);
    return !addresses.empty() && addresses.points_into(value);
  }
}

}  // namespace numastream::detail
