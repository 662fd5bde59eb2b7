#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>

namespace numastream {

/// A source of your own. `try_split()` gives away a prefix of what is left, or nothing. `try_advance(action)` calls
/// `action(element)` and returns true, or returns false when none is left. `estimate_size()` guides splitting and may
/// be wrong; `SIZE_MAX` means unknown. It may also have `for_each_remaining(action)`, a faster loop, and `home()`,
/// which gives the node that holds its data, or an address there.
template <class S>
concept spliterator = std::move_constructible<S> && requires(S source, void (&action)(typename S::value_type)) {
  { source.try_split() } -> std::same_as<std::optional<S>>;
  { source.try_advance(action) } -> std::convertible_to<bool>;
  { std::as_const(source).estimate_size() } -> std::convertible_to<std::size_t>;
};

}  // namespace numastream
