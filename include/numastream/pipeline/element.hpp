#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "numastream/pipeline/owning.hpp"
#include "numastream/support/inline.hpp"

namespace numastream::detail {

/// How long what a view points to stays alive.
enum class lifetime : std::uint8_t {
  lasting,    ///< Beyond the terminal.
  fleeting,   ///< Perhaps only until the sink returns. A kept `string_view` becomes a `string`.
  transient,  ///< The same, in a stream from a file. Any other kept type must be provably safe.
};

constexpr lifetime shorter(lifetime a, lifetime b) { return a < b ? b : a; }

/// What a node hands to its sink.
/// `Views` is the lifetime of views inside an element, and `Storage` that of views into it.
/// `Stable` says that the reference itself is good until the run ends.
template <class Reference, lifetime Views = lifetime::lasting, lifetime Storage = lifetime::fleeting,
          bool Stable = false>
  requires std::is_reference_v<Reference>
struct element {
  using reference = Reference;
  using value = std::remove_cvref_t<Reference>;
  static constexpr lifetime views = Views;
  static constexpr lifetime storage = Storage;
  static constexpr bool stable = Stable;
};

/// A buffer of these can be sized first and filled afterwards. GCC calls a type trivial even if nobody can construct
/// one.
template <class T>
concept plain_value = std::is_trivial_v<T> && std::is_default_constructible_v<T> && std::copyable<T>;

/// A new object, made from an `E`, whose views live for `Views`.
template <class E, class T, lifetime Views = E::views>
using temporary = element<T&&, Views, shorter(E::storage, lifetime::fleeting)>;

// False for types that only refer to other storage, and for numbers, into which nobody takes a view.
template <class T>
inline constexpr bool lends_storage = std::is_class_v<T> || std::is_array_v<T> || std::is_union_v<T>;
template <class Char>
inline constexpr bool lends_storage<std::basic_string_view<Char>> = false;
template <class T, std::size_t N>
inline constexpr bool lends_storage<std::span<T, N>> = false;
template <class T>
inline constexpr bool lends_storage<std::optional<T>> = lends_storage<T>;
template <class... Halves>
inline constexpr bool lends_storage<std::pair<Halves...>> =
    std::disjunction_v<std::bool_constant<lends_storage<Halves>>...>;

/// The lifetime of any view that a callback can make from an `E`.
template <class E>
inline constexpr lifetime derived_views = std::is_arithmetic_v<typename E::value> ? lifetime::lasting
                                          : lends_storage<typename E::value>      ? shorter(E::views, E::storage)
                                                                                  : E::views;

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

/// Refuses a `T` that may hold a view into a file's buffer.
template <class T, lifetime Views>
consteval bool check_safe_to_keep() {
  if constexpr (Views == lifetime::transient) {
    static_assert(is_self_contained<T>(),
                  "numastream: this keeps a value that may point into a file's reused buffer. Map it to a type that "
                  "owns its data (std::string for std::string_view), or, if it does already, declare "
                  "`template <> inline constexpr bool numastream::owning<T> = true;`");
  }
  return true;
}

template <class E>
struct kept {
  using type = kept_as_t<typename E::value, E::views != lifetime::lasting>;
  static_assert(check_safe_to_keep<type, E::views>());
  static_assert(std::is_constructible_v<type, typename E::reference>,
                "numastream: this keeps elements, but they are borrowed and cannot be copied. "
                "Hand them over with from(std::move(container)), or map them to something that can be kept");
};

/// The type in which an `E` outlives its sink call. Construct it directly from the reference.
template <class E>
using kept_t = typename kept<E>::type;

/// What was kept from a file has been proved safe.
template <class E>
inline constexpr lifetime views_once_kept = E::views == lifetime::transient ? lifetime::lasting : E::views;

}  // namespace numastream::detail
