#pragma once

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <utility>
#include <vector>

#include "numastream/pipeline/stream_access.hpp"
#include "numastream/sources/integers.hpp"
#include "numastream/sources/ranges.hpp"
#include "numastream/sources/spliterator.hpp"

namespace numastream {

/// The elements of a range. It borrows an lvalue, whose elements it yields by reference, and owns a temporary.
template <std::ranges::input_range Range>
  requires(!any_stream<Range> && !spliterator<std::remove_cvref_t<Range>>)
auto from(Range&& range) {
  return detail::stream_access::make(detail::range_node(std::forward<Range>(range)));
}

/// The elements of a spliterator, which the stream takes over.
template <spliterator Source>
auto from(Source source) {
  return detail::stream_access::make(detail::spliterator_node<Source>{{}, std::move(source)});
}

/// The stream itself, so that generic code can take anything that `from` takes.
template <any_stream Stream>
auto from(Stream&& source) {
  using access = detail::stream_access;
  return access::make(std::move(access::use(source)), std::move(access::settings(source)));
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

/// A stream, or anything that `from` makes one of.
template <class T>
concept streamable = requires(T&& source) { from(std::forward<T>(source)); };

namespace detail {

/// The stream over `join(first's node, second's node)`.
template <streamable A, streamable B, class Join>
auto combine(A&& first, B&& second, Join join) {
  auto a = from(std::forward<A>(first));
  auto b = from(std::forward<B>(second));
  stream_access::settings(a).change().complete_from(stream_access::settings(b).get());
  return stream_access::make(join(std::move(stream_access::use(a)), std::move(stream_access::use(b))),
                             std::move(stream_access::settings(a)));
}

}  // namespace detail
}  // namespace numastream
