#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "numastream/pipeline/element.hpp"

namespace numastream {

/// Anything that can be stored as a callback. Each operation checks the signature itself, and says what it expected.
template <class F>
concept callback = std::move_constructible<F>;

namespace detail {

/// A callback that takes `T&` may be given a temporary too.
template <class F, class Reference, class... Rest>
concept takes_element = std::invocable<F&, Reference, Rest...> || std::invocable<F&, Reference&, Rest...>;

template <class F, class T, class... Rest>
NUMASTREAM_INLINE inline decltype(auto) call(F& function, T&& item, Rest&&... rest) {
  if constexpr (std::invocable<F&, T, Rest...>) {
    return std::invoke(function, std::forward<T>(item), std::forward<Rest>(rest)...);
  } else {
    return std::invoke(function, item, std::forward<Rest>(rest)...);
  }
}

template <class F, class Reference>
using call_result = decltype(detail::call(std::declval<const F&>(), std::declval<Reference>()));

/// Gives the first error for a callback that workers cannot call with these arguments.
template <class F, class Reference, class... Rest>
consteval bool check_callback() {
  if constexpr (!takes_element<const F, Reference, Rest...>) {
    constexpr bool only_mutable = takes_element<F, Reference, Rest...>;
    static_assert(!only_mutable,
                  "numastream: workers share this callback, so it cannot be mutable. Make its operator() const, and "
                  "keep state with map_with (one per worker) or gather (in order)");
    static_assert(only_mutable,
                  "numastream: this callback cannot be called with the stream's element. "
                  "Give it the element type as its parameter, such as `const T&` or `const auto&`");
    return false;
  }
  return true;
}

/// A function, or an object with one `operator()` that is no template, so its parameter types are known.
template <class F>
concept has_fixed_parameters = std::is_pointer_v<F> || requires { &F::operator(); };

template <class F, class Reference>
consteval bool check_not_updating_a_copy() {
  static_assert(!has_fixed_parameters<F> || std::invocable<const F&, Reference>,
                "numastream: this action takes T&, but the elements here are copies or temporaries, so it would not "
                "update the source. Take `const T&` or T, or update before sorted, reversed or map");
  return true;
}

/// An element, as predicates and keys see it: they may not take it away.
template <class E>
using looked_at = typename E::reference&;

template <class F, class E>
consteval bool check_predicate() {
  if constexpr (check_callback<F, looked_at<E>>()) {
    static_assert(std::constructible_from<bool, call_result<F, looked_at<E>>>,
                  "numastream: a predicate must return bool. Use map to transform elements");
    return std::constructible_from<bool, call_result<F, looked_at<E>>>;
  }
  return false;
}

template <class F, class Reference>
consteval bool check_function() {
  if constexpr (check_callback<F, Reference>()) {
    static_assert(!std::is_void_v<call_result<F, Reference>>,
                  "numastream: this callback must return a value. Add a return, or use peek or for_each for effects");
    return !std::is_void_v<call_result<F, Reference>>;
  }
  return false;
}

template <class F, class E, class Reference>
consteval auto mapped_element() {
  using result = call_result<F, Reference>;
  if constexpr (std::is_member_object_pointer_v<F> && std::is_class_v<typename E::value> &&
                !requires(typename E::value pointer) { *pointer; }) {
    return element<result, E::views, E::storage, E::stable>();
  } else {
    return element<result&&, derived_views<E>, shorter(E::storage, lifetime::fleeting)>();
  }
}

/// What `F` makes of an `E`.
template <class F, class E, class Reference = typename E::reference>
using mapped = decltype(mapped_element<F, E, Reference>());

}  // namespace detail
}  // namespace numastream
