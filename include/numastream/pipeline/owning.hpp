#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace numastream {

/// Declares that a `T` points into nothing that it does not own, so that a stream from a file may keep one:
/// `template <> inline constexpr bool numastream::owning<my_type> = true;`
/// Numbers, strings, standard wrappers and containers, and plain structs of those need no such line.
template <class T>
inline constexpr bool owning = false;

namespace detail {

template <class T, int Depth = 0>
consteval bool is_self_contained();

template <class... Parts>
struct parts {
  template <int Depth>
  static constexpr bool self_contained = (is_self_contained<std::remove_cv_t<Parts>, Depth>() && ...);
};

// What a standard wrapper or container holds.
template <class A, class B>
parts<A, B> parts_of(std::type_identity<std::pair<A, B>>);
template <class... Ts>
parts<Ts...> parts_of(std::type_identity<std::tuple<Ts...>>);
template <class... Ts>
parts<Ts...> parts_of(std::type_identity<std::variant<Ts...>>);
template <class T>
parts<T> parts_of(std::type_identity<std::optional<T>>);
template <class T, std::size_t N>
parts<T> parts_of(std::type_identity<std::array<T, N>>);
template <class T>
parts<std::remove_extent_t<T>> parts_of(std::type_identity<std::unique_ptr<T>>);
template <class T>
parts<std::remove_extent_t<T>> parts_of(std::type_identity<std::shared_ptr<T>>);
template <class Container, class = typename Container::allocator_type>
parts<typename Container::value_type> parts_of(std::type_identity<Container>);
template <class Path, class = decltype(Path::preferred_separator)>
parts<typename Path::string_type> parts_of(std::type_identity<Path>);
template <class Time>
  requires(sizeof(Time) == sizeof(typename Time::rep))
parts<typename Time::rep> parts_of(std::type_identity<Time>);

// C++20 cannot list a struct's fields, but it can try to initialise them from stand-ins.
// They cannot be copied, which keeps std::any from swallowing them.
struct any_field {
  explicit any_field(std::size_t position);
  any_field(const any_field&) = delete;
  template <class T>
  operator T() const&;
};

template <int Depth>
struct safe_field {
  explicit safe_field(std::size_t position);
  safe_field(const safe_field&) = delete;
  template <class T>
    requires(is_self_contained<T, Depth>())
  operator T() const&;
  // Deleted, not absent, or else the stand-in would go on to the first field of a nested struct.
  template <class T>
    requires(!is_self_contained<T, Depth>())
  operator T() const& = delete;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wconversion"
template <class T, class Field, std::size_t... I>
consteval bool takes(std::index_sequence<I...> /*fields*/) {
  return requires { T{Field(I)...}; };
}

template <class T, std::size_t... I>
consteval bool has_more_than(std::index_sequence<I...> /*fields*/) {
  return requires { T{any_field(I)..., {}}; };
}
#pragma GCC diagnostic pop

// Doubles the step, then halves it. Each element of an array counts as a field.
template <class T, std::size_t Known = 0, std::size_t Step = 1, bool Growing = true>
consteval std::size_t field_count() {
  if constexpr (Step == 0 || Known > 1024) {
    return Known;
  } else if constexpr (takes<T, any_field>(std::make_index_sequence<Known + Step>())) {
    return field_count<T, Known + Step, Growing ? Step * 2 : Step / 2, Growing>();
  } else {
    return field_count<T, Known, Step / 2, false>();
  }
}

/// True if `T` provably points into nothing but what it owns.
template <class T, int Depth>
consteval bool is_self_contained() {
  if constexpr (owning<T> || std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return true;
  } else if constexpr (!std::is_class_v<T> || Depth > 8) {
    return false;
  } else if constexpr (sizeof(T) < sizeof(void*)) {
    return true;
  } else if constexpr (requires { parts_of(std::type_identity<T>()); }) {
    return decltype(parts_of(std::type_identity<T>()))::template self_contained<Depth + 1>;
  } else if constexpr (std::is_aggregate_v<T> && takes<T, any_field>(std::index_sequence<>())) {
    constexpr auto fields = std::make_index_sequence<field_count<T>()>();
    return !has_more_than<T>(fields) && takes<T, safe_field<Depth + 1>>(fields);
  } else {
    return false;
  }
}

}  // namespace detail
}  // namespace numastream
