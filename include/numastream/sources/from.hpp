#pragma once

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <utility>
#include <vector>

#include "numastream/pipeline/stream_access.hpp"
#include "numastream/sources/integers.hpp"
#include "numastream/sources/ranges.hpp"

namespace numastream {

/// The elements of a range. It borrows an lvalue, whose elements it yields by reference, and owns a temporary.
template <std::ranges::input_range Range>
  requires(!any_stream<Range>)
auto from(Range&& range) {
  return detail::stream_access::make(detail::range_node(std::forward<Range>(range)));
}

/// A copy of the listed elements.
template <std::copy_constructible T>
auto from(std::initializer_list<T> items) {
  return from(std::vector<T>(items));
}

/// The integers from `first` up to but not including `last`, in the bounds' common type.
template <countable A, countable B>
auto range(A first, B last) {
  return detail::stream_access::make(detail::integers_between(first, last, false));
}

/// The integers from `first` up to and including `last`, in the bounds' common type.
template <countable A, countable B>
auto range_closed(A first, B last) {
  return detail::stream_access::make(detail::integers_between(first, last, true));
}

/// `first`, `first + 1` and so on without end. It throws `error` where it would overflow `T`.
template <countable T>
auto iota(T first) {
  return detail::stream_access::make(detail::iota_node<T>{{{}, first, detail::endless}});
}

}  // namespace numastream
