#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/concepts.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/detail/sources/concat.hpp"
#include "numastream/detail/sources/generated.hpp"
#include "numastream/detail/sources/integers.hpp"
#include "numastream/detail/sources/pulled.hpp"
#include "numastream/detail/sources/ranges.hpp"
#include "numastream/detail/sources/rows.hpp"
#include "numastream/detail/sources/spliterator.hpp"
#include "numastream/detail/sources/zip.hpp"
#include "numastream/detail/stages/map.hpp"
#include "numastream/error.hpp"
#include "numastream/spliterator.hpp"

// The sources that lie in memory or are computed. `lines.hpp`, `stored.hpp` and `channel.hpp` have the others.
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

/// The given values, in their common type.
template <class First, class... Rest>
  requires requires {
    typename std::common_type_t<detail::literal_as_string<First>, detail::literal_as_string<Rest>...>;
  }
auto of(First&& first, Rest&&... rest) {
  using common = std::common_type_t<detail::literal_as_string<First>, detail::literal_as_string<Rest>...>;
  // That of a temporary string and a view is a view, which would be dead.
  using T = std::conditional_t<(detail::may_view<common, First> || ... || detail::may_view<common, Rest>),
                               detail::kept_as_t<common, true>, common>;
  return from(std::array<T, 1 + sizeof...(Rest)>{detail::convert<T>(std::forward<First>(first)),
                                                 detail::convert<T>(std::forward<Rest>(rest))...});
}

/// No elements.
template <std::move_constructible T>
auto empty() {
  return from(std::vector<T>());
}

/// `seed`, `next(seed)` and so on, while `has_next` holds. Those two run in order, and later stages in parallel.
template <std::copy_constructible T, callback HasNext, callback Next>
auto iterate(T seed, HasNext has_next, Next next) {
  using value = detail::literal_as_string<T>;
  static_assert(detail::takes_element<Next, value&&> && std::predicate<HasNext&, const value&>,
                "numastream: iterate's callbacks must each take one value of the seed's type");
  return detail::stream_access::make(detail::pulled(
      detail::iterate_reader<value, HasNext, Next>{{value(std::move(seed))}, std::move(has_next), std::move(next)}));
}

/// `seed`, `next(seed)` and so on without end.
template <std::copy_constructible T, callback Next>
auto iterate(T seed, Next next) {
  return iterate(std::move(seed), [](const auto& /*value*/) { return true; }, std::move(next));
}

/// The results of `supplier()`, without end. Workers call it at the same time, unless it is mutable.
template <callback Supplier>
  requires std::invocable<Supplier&>
auto generate(Supplier supplier) {
  if constexpr (std::invocable<const Supplier&>) {
    auto supply = [supplier = std::move(supplier)](std::size_t /*position*/) { return std::invoke(supplier); };
    using positions = detail::integers_node<std::size_t>;
    return detail::stream_access::make(
        detail::map_node<positions, decltype(supply)>{{positions{{}, 0, detail::endless}}, std::move(supply)});
  } else {
    return detail::stream_access::make(detail::pulled(detail::supplier_reader<Supplier>{std::move(supplier)}));
  }
}

/// A row-major matrix, as one `std::span` of `width` cells per row. Throws `error` if the last row would be short.
template <std::ranges::contiguous_range Range>
  requires std::ranges::sized_range<Range>
auto rows(Range&& cells, std::size_t width) {
  const std::size_t size = std::ranges::size(cells);
  if (width == 0 || size % width != 0) {
    throw error(std::to_string(size) + " elements do not make whole rows of width " + std::to_string(width));
  }
  return detail::stream_access::make(detail::rows_node<Range>{{detail::range_node(std::forward<Range>(cells))}, width});
}

/// Pairs of the elements at the same positions, up to the end of the shorter. Borrowed elements stay references.
template <streamable A, streamable B>
auto zip(A&& first, B&& second) {
  return detail::combine(
      from(std::forward<A>(first)), from(std::forward<B>(second)), []<class First, class Second>(First a, Second b) {
        static_assert(
            First::shape.indexed() && Second::shape.indexed(),
            "numastream: zip needs streams whose element i can be found without reading the others, which is "
            "not so after filter, flat_map and the like. Store that stream first: ns::from(stream.to_array())");
        return detail::zip_node<First, Second>{{std::move(a)}, std::move(b)};
      });
}

/// The elements of each stream or range in turn. The first to set a control decides it.
template <streamable A, streamable B, streamable... Rest>
auto concat(A&& first, B&& second, Rest&&... rest) {
  auto both = detail::combine(from(std::forward<A>(first)), from(std::forward<B>(second)),
                              []<class First, class Second>(First a, Second b) {
                                if constexpr (First::shape.needs_own_blocks() || Second::shape.needs_own_blocks()) {
                                  return detail::sequenced_concat_node<First, Second>{{std::move(a), std::move(b)}};
                                } else {
                                  return detail::concat_node<First, Second>{{std::move(a), std::move(b)}};
                                }
                              });
  if constexpr (sizeof...(Rest) == 0) {
    return both;
  } else {
    return concat(std::move(both), std::forward<Rest>(rest)...);
  }
}

}  // namespace numastream
