#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/pipeline/update.hpp"

namespace numastream::detail {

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

}  // namespace numastream::detail
