#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "numastream/error.hpp"

namespace numastream {

/// A `std::size_t` argument that throws `error` for a negative number, which would otherwise wrap to a huge one.
class element_count {
 public:
  template <std::convertible_to<std::size_t> Number>
  element_count(const Number& number) {
    if constexpr (std::is_signed_v<Number>) {
      if (!(number >= 0)) throw error("a number of elements cannot be negative or NaN");
    }
    if constexpr (std::floating_point<Number>) {
      if (number >= static_cast<Number>(value_)) return;
    }
    value_ = static_cast<std::size_t>(number);
  }

  operator std::size_t() const noexcept { return value_; }

 private:
  std::size_t value_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace numastream
