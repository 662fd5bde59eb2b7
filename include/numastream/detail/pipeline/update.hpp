#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/types/convert.hpp"

// Applies a user's operation to an accumulator, for reduce, scan and make_collector.
namespace numastream::detail {

template <class T>
concept machine_integer = std::integral<T> && sizeof(T) <= sizeof(std::uint64_t);

template <class Operation>
inline constexpr bool is_signed_plus = std::same_as<Operation, std::plus<>>;
template <std::signed_integral T>
inline constexpr bool is_signed_plus<std::plus<T>> = true;

template <class Operation, class Total, class Addend>
concept integer_addition = (is_signed_plus<Operation> || std::same_as<Operation, std::plus<Total>>) &&
                           machine_integer<Total> && !std::same_as<Total, bool> && machine_integer<Addend>;

/// `std::plus` over signed integers, which throws rather than overflow. Over unsigned ones it wraps, as in C++.
template <class Operation, class Total, class Addend>
concept checked_addition = integer_addition<Operation, Total, Addend> && is_signed_plus<Operation> &&
                           (std::is_signed_v<Total> || std::is_signed_v<Addend>);

template <machine_integer Total, machine_integer Addend>
NUMASTREAM_INLINE inline void add_checked(Total& total, Addend addend) {
  const Total before = total;
  if (__builtin_add_overflow(before, +addend, &total)) [[unlikely]] {
    throw_not_representable(static_cast<long double>(before) + static_cast<long double>(addend), type_name<Total>());
  }
}

/// What an operation returned, as the accumulator's next value. An unsigned accumulator wraps.
template <class T, class Result>
NUMASTREAM_INLINE inline T as_next_state(Result&& result) {
  using value = std::remove_cvref_t<Result>;
  if constexpr (!std::is_lvalue_reference_v<Result> && shows_a_view<T>) {
    static_assert(check_safe_to_keep<T, derived_views<element<value&&>>>());
  }
  if constexpr (std::is_unsigned_v<T> && std::integral<value>) {
    return static_cast<T>(result);
  } else {
    return detail::convert<T>(std::forward<Result>(result));
  }
}

template <class F, std::size_t Index, class Argument>
concept narrows_argument = may_change_value<std::remove_cvref_t<Argument>, parameter_of<F, Index>>;

/// The library chooses the accumulator's type, so it checks a number that the operation's parameter is too narrow for.
template <std::size_t Index, class F, class T>
NUMASTREAM_INLINE inline decltype(auto) as_argument(T&& argument) {
  if constexpr (narrows_argument<F, Index, T>) {
    return detail::as_next_state<parameter_of<F, Index>>(argument);
  } else {
    return std::forward<T>(argument);
  }
}

/// Calls a function that either changes `target` in place or returns its new value.
template <class F, class T, class Other>
NUMASTREAM_INLINE inline void update(const F& function, T& target, Other&& other) {
  const auto apply = [&]<class First>(First&& first) NUMASTREAM_INLINE -> decltype(auto) {
    using second = std::conditional_t<std::invocable<const F&, First, Other>, Other&&, Other&>;
    if constexpr (narrows_argument<F, 0, First> || narrows_argument<F, 1, Other>) {
      // By value, since a reference could be to one of the converted arguments.
      return [&]() NUMASTREAM_INLINE {
        return function(as_argument<0, F>(std::forward<First>(first)), as_argument<1, F>(static_cast<second>(other)));
      }();
    } else {
      return std::invoke(function, std::forward<First>(first), static_cast<second>(other));
    }
  };
  constexpr bool by_value = std::invocable<const F&, T, Other> || std::invocable<const F&, T, Other&>;
  if constexpr (checked_addition<F, T, std::remove_cvref_t<Other>>) {
    detail::add_checked(target, other);
  } else if constexpr (by_value) {
    using result = decltype(apply(std::move(target)));
    if constexpr (std::is_void_v<result>) {
      apply(target);
    } else {
      target = detail::as_next_state<T>(apply(std::move(target)));
    }
  } else {
    // It could change `target`, so what it returns counts only if that can be meant as the new value.
    using result = decltype(apply(target));
    using value = std::remove_cvref_t<result>;
    if constexpr (std::same_as<value, T> && std::is_reference_v<result>) {
      result chosen = apply(target);
      if (std::addressof(chosen) == std::addressof(target)) return;
      if constexpr (std::copy_constructible<T>) {
        target = T(chosen);
      } else {
        target = std::move(chosen);
      }
    } else if constexpr (std::same_as<value, T> ||
                         (std::is_arithmetic_v<T> && std::is_arithmetic_v<value> && !std::same_as<value, bool>)) {
      target = detail::as_next_state<T>(apply(target));
    } else {
      apply(target);
    }
  }
}

template <class F, class T, class Other>
consteval bool check_update() {
  constexpr bool callable = std::invocable<const F&, T&, Other> || std::invocable<const F&, T&, Other&> ||
                            std::invocable<const F&, T, Other> || std::invocable<const F&, T, Other&>;
  static_assert(callable,
                "numastream: this callback must take two parameters: the result so far, and then an element (or, to "
                "merge, another result). It may not be mutable");
  return callable;
}

/// True for `[](auto total, element)`, where nobody has chosen the type in which the work is done.
template <class F, class T, class Reference>
concept has_untyped_accumulator = std::is_arithmetic_v<T> && has_generic_first_parameter<F, T, Reference>;

/// Then no result type shows whether the accumulator is wide enough.
template <class F, class T, class Reference>
concept updates_in_place = requires { requires std::is_void_v<std::invoke_result_t<const F&, T&, Reference>>; } ||
                           requires { requires std::same_as<std::invoke_result_t<const F&, T&, Reference>, T&>; };

/// Is this a number that a `Total` cannot hold?
template <class Total>
struct exceeds_question {
  template <class T>
  static consteval answer about() {
    if constexpr (std::is_arithmetic_v<T>) {
      return std::floating_point<T> || sizeof(T) > sizeof(Total) ? answer::yes : answer::no;
    } else {
      return uninspectable_class<T> ? answer::no : answer::ask_its_parts;
    }
  }
};

/// Refuses to let `+=` cut the elements' numbers down to an integer that was only meant as a zero.
template <class F, class T, class Reference>
consteval bool check_wide_enough() {
  using item = std::remove_cvref_t<Reference>;
  if constexpr (std::integral<T> && has_untyped_accumulator<F, T, Reference> && updates_in_place<F, T, Reference>) {
    static_assert((std::is_arithmetic_v<item> || !std::same_as<T, int>) && !any_part<exceeds_question<T>, item>(),
                  "numastream: this `auto&` accumulator is an integer, which may not hold what is added. Start "
                  "from 0.0 or 0L, or, if an integer is meant, write its type instead of `auto`");
  }
  return true;
}

}  // namespace numastream::detail
