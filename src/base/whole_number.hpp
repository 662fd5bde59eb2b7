#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

namespace numastream::detail {

/// Empty unless all of `text` is one decimal number that fits in a `T`.
template <std::unsigned_integral T>
std::optional<T> whole_number(std::string_view text) noexcept {
  T number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace numastream::detail
