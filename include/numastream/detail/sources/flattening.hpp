#pragma once

#include <concepts>
#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/detail/sources/ranges.hpp"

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
  static_assert(
      !inner_node::shape.across_ranks,
      "numastream: one worker reads an inner stream, so it cannot be across ranks. Call across() on the outer one");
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

}  // namespace numastream::detail
