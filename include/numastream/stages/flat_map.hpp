#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

#include "numastream/pipeline/callback.hpp"
#include "numastream/pipeline/stream_access.hpp"
#include "numastream/stages/inner.hpp"

namespace numastream::detail {

template <class Result>
auto inner_node_of(Result&& result) {
  if constexpr (any_stream<Result>) {
    return std::move(stream_access::use(result));
  } else {
    return range_node(std::forward<Result>(result));
  }
}

/// What flattening the results of `Function` over `E` gives.
template <class Function, class E>
struct flattening {
  static_assert(check_function<Function, typename E::reference>());
  using result = call_result<Function, typename E::reference>;
  static_assert(std::ranges::input_range<result> || any_stream<result>,
                "numastream: flat_map's function must return a range or a stream. Use map for one value, filter_map "
                "for an optional one, or map_multi to emit them");
  using inner_node = decltype(inner_node_of(std::declval<result>()));
  using inner_element = typename inner_node::output;

  /// Any other function may return a buffer that it fills again for the next element.
  static constexpr bool is_part_of_element =
      (std::is_member_object_pointer_v<Function> || std::same_as<Function, std::identity>) && !any_stream<result>;
  static constexpr bool outlives_run =
      is_part_of_element && inner_element::storage.lasts && E::storage.lasts && lasts<typename E::views>;
  using outer_views = decltype(views_of_result<Function, E, typename E::reference, result>());
  using output = element<typename inner_element::reference, shorter<typename inner_element::views, outer_views>,
                         storage{.lasts = outlives_run,
                                 .stable = outlives_run&& inner_element::stable&& E::stable,
                                 .is_copy = inner_element::storage.is_copy ||
                                            (std::is_reference_v<result> && E::storage.has_copy())}>;
};

template <node Upstream, class Function>
struct flat_map_node : stage<Upstream> {
  using types = flattening<Function, typename Upstream::output>;
  using output = typename types::output;
  static constexpr detail::shape shape = Upstream::shape.expanded();

  extent open(const run& outer) {
    owner = &outer;
    return this->upstream.open(outer);
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& outer, std::size_t lo, std::size_t hi, Sink&& sink) {
    if constexpr (sums_bursts<Sink> && Upstream::shape.at_most_one && !Upstream::shape.needs_own_blocks()) {
      // A sum's burst has room for far more than one element per position, and takes them in any order.
      return sink.burst(lo, hi, [&](auto&& near, std::size_t from, std::size_t to) NUMASTREAM_INLINE {
        return push_each(outer, from, to, sink, near);
      });
    } else {
      return push_each(outer, lo, hi, sink, sink);
    }
  }

  /// Short inner streams may go to `near` instead of `sink`.
  template <class Sink, class Near>
  NUMASTREAM_INLINE bool push_each(const block& outer, std::size_t lo, std::size_t hi, Sink& sink, Near& near) {
    const block at = inner_block(outer);
    const run inner_run = owner->inner();
    return this->upstream.push(outer, lo, hi, [&](reference_of<Upstream> item) NUMASTREAM_INLINE {
      using result = typename types::result;
      result&& expanded = detail::call(std::as_const(function), static_cast<reference_of<Upstream>>(item));
      if constexpr (any_stream<result> || indexable<result>) {
        auto inner = inner_node_of(std::forward<result>(expanded));
        const extent positions = inner.open(inner_run);
        constexpr detail::shape inner_shape = types::inner_node::shape;
        if constexpr (sink_kind_of<Near> == sink_kind::vector && inner_shape.at_most_one &&
                      !inner_shape.needs_own_blocks()) {
          if (positions.size < short_inner) [[likely]]
            return inner.push(at, 0, positions.size, near);
        }
        return push_inner(inner, positions, at, sink);
      } else {
        return push_inner_range(std::forward<result>(expanded), at, sink);
      }
    });
  }

  Function function;
  const run* owner = nullptr;
};

}  // namespace numastream::detail
