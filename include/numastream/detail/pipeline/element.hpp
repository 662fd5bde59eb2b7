#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/types/borrowing.hpp"

namespace numastream::detail {

/// The lifetime of views that point to what outlives the terminal.
struct lasting {};

/// The lifetime of views that may die as soon as the sink returns, since they may point into one of the `Owners`.
/// A `string_view` among them is kept as a `string`. Any other type is kept only if it cannot point into those.
template <class... Owners>
struct fleeting {};

template <class Views>
inline constexpr bool lasts = std::same_as<Views, lasting>;

template <class Other>
Other shorter_of(lasting, Other);
template <class... Owners>
fleeting<Owners...> shorter_of(fleeting<Owners...>, lasting);
template <class... Owners, class... More>
fleeting<Owners..., More...> shorter_of(fleeting<Owners...>, fleeting<More...>);

template <class A, class B>
using shorter = decltype(shorter_of(A(), B()));

/// Whether a `T` may hold a view with this lifetime that dies.
template <class T, class Views>
inline constexpr bool may_dangle = false;
template <class T, class... Owners>
inline constexpr bool may_dangle<T, fleeting<Owners...>> = (may_point_into<T, Owners> || ...);

/// Where an element itself lies.
struct storage {
  bool lasts = false;   ///< Views into it are good beyond the terminal.
  bool stable = false;  ///< The reference is good until the run ends.
  // These say that it stands in for data of the user's that could have been updated in place: as a whole, or in a half
  // of a pair, as after `enumerate` or `zip`.
  bool is_copy = false;
  bool first_is_copy = false;
  bool second_is_copy = false;

  [[nodiscard]] constexpr bool has_copy() const { return is_copy || first_is_copy || second_is_copy; }
};

/// What a node hands to its sink. `Views` is the lifetime of the views inside it.
template <class Reference, class Views = lasting, storage Storage = storage{}>
  requires std::is_reference_v<Reference>
struct element {
  using reference = Reference;
  using value = std::remove_cvref_t<Reference>;
  using views = Views;
  static constexpr detail::storage storage = Storage;
  static constexpr bool stable = Storage.stable;
};

/// A buffer of these can be sized first and filled afterwards. GCC calls a type trivial even if nobody can construct
/// one.
template <class T>
concept plain_value = std::is_trivial_v<T> && std::is_default_constructible_v<T> && std::copyable<T>;

template <class T>
concept mutable_lvalue = std::is_lvalue_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>>;

/// The storage of a copy of an `E`.
template <class E>
consteval storage storage_of_copy(bool stable) {
  storage copy = E::storage;
  copy.lasts = false;
  copy.stable = stable;
  copy.is_copy |= mutable_lvalue<typename E::reference>;
  if constexpr (is_a<typename E::value, std::pair>) {
    copy.first_is_copy |= mutable_lvalue<typename E::value::first_type>;
    copy.second_is_copy |= mutable_lvalue<typename E::value::second_type>;
  }
  return copy;
}

template <class E>
consteval auto read_only_copies() {
  using value = typename E::value;
  if constexpr (E::storage.is_copy) {
    return std::type_identity<const value>();
  } else if constexpr (E::storage.has_copy() && is_a<value, std::pair>) {
    using first =
        std::conditional_t<E::storage.first_is_copy, const typename value::first_type, typename value::first_type>;
    using second =
        std::conditional_t<E::storage.second_is_copy, const typename value::second_type, typename value::second_type>;
    return std::type_identity<std::pair<first, second>>();
  } else {
    return std::type_identity<std::remove_reference_t<typename E::reference>>();
  }
}

/// An `E` as an action or a loop gets it. What stands in for the user's data is const, so that an update which would be
/// lost does not compile.
template <class E>
using acted_on = typename decltype(read_only_copies<E>())::type;

// False for types that only refer to other storage, and for numbers, into which hardly anybody takes a view.
template <class T>
inline constexpr bool lends_storage = structure_of<T> != structure::scalar && structure_of<T> != structure::view;
template <class T>
inline constexpr bool lends_storage<std::optional<T>> = lends_storage<T>;
template <class... Halves>
inline constexpr bool lends_storage<std::pair<Halves...>> = (lends_storage<Halves> || ...);

/// The lifetime of the views that can be copied out of an `E`.
template <class E>
using views_in = std::conditional_t<
    std::is_arithmetic_v<typename E::value> || lasts<typename E::views>, lasting,
    std::conditional_t<may_dangle<typename E::value, typename E::views>, typename E::views, fleeting<>>>;

/// The lifetime of any view that a callback can make from an `E`, if its storage counts as these `Owners`.
template <class E, class... Owners>
using views_into = std::conditional_t<lends_storage<typename E::value> && !E::storage.lasts,
                                      shorter<views_in<E>, fleeting<Owners...>>, views_in<E>>;

/// The lifetime of any view that a callback can make from an `E`.
template <class E>
using derived_views = views_into<E, typename E::value>;

/// The type in which a `T` is kept: pairs and tuples lose their references, and with `Own` views become strings.
template <class T, bool Own>
struct kept_as {
  using type = T;
};
template <class T, bool Own>
using kept_as_t = typename kept_as<std::remove_cvref_t<T>, Own>::type;

template <class Char>
struct kept_as<std::basic_string_view<Char>, true> {
  using type = std::basic_string<Char>;
};
template <class A, class B, bool Own>
struct kept_as<std::pair<A, B>, Own> {
  using type = std::pair<kept_as_t<A, Own>, kept_as_t<B, Own>>;
};
template <class... Ts, bool Own>
struct kept_as<std::tuple<Ts...>, Own> {
  using type = std::tuple<kept_as_t<Ts, Own>...>;
};
template <class T>
struct kept_as<std::optional<T>, true> {
  using type = std::optional<kept_as_t<T, true>>;
};

/// Refuses to keep a `T` that may hold a view that dies.
template <class T, class Views>
consteval bool check_safe_to_keep() {
  static_assert(!may_dangle<T, Views>,
                "numastream: this keeps a value that may point into a temporary or a reused buffer. Use a type that "
                "owns its data (std::string for std::string_view or const char*), or, if it does already, declare "
                "`template <> inline constexpr bool numastream::owning<T> = true;`");
  return true;
}

template <class E>
struct kept {
  using type = kept_as_t<typename E::value, !lasts<typename E::views>>;
  static_assert(check_safe_to_keep<type, typename E::views>());
  static_assert(std::is_constructible_v<type, typename E::reference>,
                "numastream: this keeps elements, but they are borrowed and cannot be copied. "
                "Hand them over with from(std::move(container)), or map them to something that can be kept");
};

/// The type in which an `E` outlives its sink call. Construct it directly from the reference.
/// Any view that is left in it is `lasting`.
template <class E>
using kept_t = typename kept<E>::type;

/// The lifetime of the views in a `T` that is constructed from an `E`.
template <class E, class T>
using converted_views = std::conditional_t<std::same_as<kept_as_t<T, false>, kept_as_t<typename E::value, false>> ||
                                               std::same_as<kept_as_t<T, false>, kept_as_t<typename E::value, true>>,
                                           views_in<E>, derived_views<E>>;

/// The lifetime of the views in a `T` that may come from an `unknown_buffer` or an `unknown_object`.
template <class T, class Owner = unknown_buffer>
using views_into_unknown = std::conditional_t<may_point_into<T, Owner>, fleeting<Owner>, lasting>;

}  // namespace numastream::detail
