#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/pipeline/holding.hpp"

namespace numastream::detail {

/// How an element waits in a spill file for its sink call: in the form in which a `holding` would keep it.
template <class E>
class spilled_element {
  using reference = typename E::reference;
  using value = typename E::value;
  static constexpr hold how = best_hold<E>();
  using copy = std::conditional_t<how == hold::by_value, value, kept_as_t<value, true>>;
  using stored = std::conditional_t<how == hold::by_pointer, std::remove_reference_t<reference>*, copy>;

 public:
  static constexpr bool possible = how != hold::not_at_all && spillable<stored>;

  static void put(bytes& out, std::remove_reference_t<reference>& item) {
    if constexpr (how == hold::by_pointer) {
      detail::put(out, std::addressof(item));
    } else if constexpr (how == hold::by_value) {
      detail::put<value>(out, item);
    } else {
      detail::put(out, stored(item));
    }
  }

  static bool emit(std::span<const std::byte> in, auto& sink) {
    stored item = detail::take<stored>(in);
    if constexpr (how == hold::by_pointer) {
      return sink(static_cast<reference>(*item));
    } else if constexpr (how == hold::by_value) {
      return sink(static_cast<reference>(item));
    } else {
      value view(std::as_const(item));
      return sink(static_cast<reference>(view));
    }
  }
};

}  // namespace numastream::detail
