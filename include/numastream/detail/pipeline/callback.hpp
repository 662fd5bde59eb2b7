#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "numastream/concepts.hpp"
#include "numastream/detail/pipeline/element.hpp"
#include "numastream/detail/pipeline/parameters.hpp"

namespace numastream::detail {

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

/// Gives the first error for an action that would update a copy in vain.
template <class F, class Reference>
consteval bool check_not_updating_a_copy() {
  static_assert(!has_fixed_parameters<F> || std::invocable<F&, Reference>,
                "numastream: this action takes T&, but the elements here are copies or temporaries, so it would not "
                "update the source. Take `const T&` or T, or update before sorted, reversed or map");
  return true;
}

/// Calls the action of `for_each`. One with fixed parameters has been checked, and a generic one gets `acted_on<E>`.
template <class E, class F>
NUMASTREAM_INLINE inline void act_on(F& action, typename E::reference item) {
  if constexpr (!E::storage.has_copy() || has_fixed_parameters<F>) {
    static_cast<void>(detail::call(action, static_cast<typename E::reference>(item)));
  } else {
    acted_on<E>&& guarded = std::move(item);
    static_cast<void>(detail::call(action, std::move(guarded)));
  }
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

/// The lifetime of the views in a `Part` of an `E`, which may point into another part of it.
template <class E, class Part>
consteval auto views_of_part() {
  if constexpr (E::storage.lasts || !shows_a_view<Part>) {
    return typename E::views();
  } else {
    using into_itself = fleeting<typename E::value>;
    return shorter<typename E::views, std::conditional_t<may_dangle<Part, into_itself>, into_itself, lasting>>();
  }
}

/// The lifetime of the views that `F` can make from an `E`, and return in a `Result`.
template <class F, class E, class Reference, class Result>
consteval auto views_from_argument() {
  using value = typename E::value;
  if constexpr (E::storage.lasts || self_contained<std::remove_cvref_t<Result>>) {
    return views_into<E>();
  } else if constexpr (std::is_reference_v<Result>) {
    // What it refers to was there before the call, and so were the views in that.
    using part = decltype(views_of_part<element<value&&>, std::remove_cvref_t<Result>>());
    return shorter<views_into<E>, part>();
  } else if constexpr (takes_by_value<F, value, Result> && !may_share_data<value>) {
    return views_into<E>();
  } else if constexpr (lends_storage<value>) {
    return derived_views<E>();
  } else if constexpr (may_point_into<Result, value> && takes_by_reference<F, Reference, Result>) {
    return shorter<views_in<E>, fleeting<value>>();
  } else {
    return views_in<E>();
  }
}

/// The same, and those into what `F` has captured, which dies with the stream.
template <class F, class E, class Reference, class Result>
consteval auto views_of_result() {
  using from_argument = decltype(views_from_argument<F, E, Reference, Result>());
  if constexpr (std::is_trivially_destructible_v<F> || std::is_reference_v<Result>) {
    return from_argument();
  } else {
    return shorter<from_argument, views_into_unknown<Result, unknown_object>>();
  }
}

/// True if `F` gives a field of the element itself, and not of something that it points to.
template <class F, class E>
concept selects_field = std::is_member_object_pointer_v<F> && std::is_class_v<typename E::value> &&
                        !requires(typename E::value pointer) { *pointer; };

template <class F, class E, class Reference>
consteval auto mapped_element() {
  using result = call_result<F, Reference>;
  if constexpr (selects_field<F, E>) {
    constexpr storage same{.lasts = E::storage.lasts, .stable = E::stable, .is_copy = E::storage.has_copy()};
    return element<result, decltype(views_of_part<E, std::remove_cvref_t<result>>()), same>();
  } else {
    constexpr storage unknown{.is_copy = mutable_lvalue<result> && E::storage.has_copy()};
    return element<result&&, decltype(views_of_result<F, E, Reference, result>()), unknown>();
  }
}

/// Refuses a finisher whose result may point into the `State` that it is given, which then dies.
template <class F, class State>
consteval bool check_finisher() {
  using result = call_result<F, State&&>;
  if constexpr (!std::is_void_v<result>) {
    static_assert(check_safe_to_keep<std::remove_cvref_t<result>,
                                     decltype(views_of_result<F, element<State&&>, State&&, result>())>());
  }
  return true;
}

/// What `F` makes of an `E`.
template <class F, class E, class Reference = typename E::reference>
using mapped = decltype(mapped_element<F, E, Reference>());

/// The callback that gives what an optional or a pointer holds.
struct unwrap {
  template <class T>
  NUMASTREAM_INLINE decltype(auto) operator()(T&& holder) const {
    return *std::forward<T>(holder);
  }
};

}  // namespace numastream::detail
