#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/pipeline/stream_access.hpp"
#include "numastream/pipeline/update.hpp"
#include "numastream/sources/from.hpp"
#include "numastream/sources/pulled.hpp"
#include "numastream/stages/map.hpp"
#include "numastream/support/convert.hpp"

namespace numastream {
namespace detail {

/// String literals become `std::string`, so that they compare, hash and join by their characters.
template <class T>
using literal_as_string = std::conditional_t<std::same_as<std::decay_t<T>, const char*>, std::string, std::decay_t<T>>;

/// True if a `T` that is made from this argument may point into a temporary.
template <class T, class Argument>
concept may_view = !std::is_reference_v<Argument> && may_point_into<T, Argument>;

template <class T, class HasNext, class Next>
struct iterate_reader {
  using output = element<const T&>;
  static constexpr bool is_quick = std::is_scalar_v<T>;
  static constexpr bool may_wait_for_input = false;

  struct state {
    std::optional<T> current;
    bool started = false;
  };

  [[nodiscard]] static extent open() { return {.size = endless}; }

  // It advances only when asked for more, so that `next` never runs past a limit.
  template <class Sink>
  NUMASTREAM_INLINE bool next(state& now, const block& /*at*/, Sink& sink) {
    if (std::exchange(now.started, true))
      now.current.emplace(detail::as_next_state<T>(detail::call(advance, std::move(*now.current))));
    return std::invoke(has_next, std::as_const(*now.current)) && sink(*now.current);
  }

  state cursor;
  HasNext has_next;
  Next advance;
};

template <class Supplier>
struct supplier_reader {
  using value = std::decay_t<std::invoke_result_t<Supplier&>>;
  // One that has only borrowed its data may yield pointers into that.
  using owner = std::conditional_t<only_numbers<Supplier> || !std::is_trivially_destructible_v<Supplier>,
                                   unknown_object, unknown_buffer>;
  using output = element<value&&, views_into_unknown<value, owner>>;
  static constexpr bool is_quick = false;
  // One that holds nothing but numbers is a counter or a random generator.
  static constexpr bool may_wait_for_input = !only_numbers<Supplier>;

  [[nodiscard]] static extent open() { return {.size = endless}; }

  template <class Sink>
  NUMASTREAM_INLINE static bool next(Supplier& supplier, const block& /*at*/, Sink& sink) {
    return sink(typename output::value(std::invoke(supplier)));
  }

  Supplier cursor;
};

}  // namespace detail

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

}  // namespace numastream
