#pragma once

#include <cereal/access.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

// Declared here because its header brings in most of cereal, which takes long to compile.
namespace cereal {
template <class Base>
struct base_class;
}

namespace numastream {

/// Set it to true for a type whose `serialize` template is for another library than cereal, and does not compile here.
template <class T>
inline constexpr bool foreign_serialize = false;

}  // namespace numastream

// Which types can be written to bytes, and by what rule.
namespace numastream::detail {

template <class T>
constexpr std::string_view type_name() noexcept {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view rest = signature.substr(signature.find("T = ") + 4);
  return rest.substr(0, rest.find(';') < rest.size() ? rest.find(';') : rest.size() - 1);
}

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Ts, template <class...> class Template>
inline constexpr bool is_a<Template<Ts...>, Template> = true;

/// What a `serialize` function is given. It hands each field to `Visit`.
template <class Visit, bool Loading = false>
struct archive {
  using is_loading = std::bool_constant<Loading>;
  using is_saving = std::bool_constant<!Loading>;

  template <class... Fields>
  archive& operator()(Fields&&... fields) {
    (unwrap(fields), ...);
    return *this;
  }
  template <class Field>
  archive& operator&(Field&& field) {
    return (*this)(field);
  }

  template <class Field>
  void unwrap(Field& field) {
    using bare = std::remove_const_t<Field>;
    if constexpr (is_a<bare, cereal::NameValuePair>) {
      unwrap(field.value);
    } else if constexpr (is_a<bare, cereal::SizeTag>) {
      unwrap(field.size);
    } else if constexpr (is_a<bare, cereal::BinaryData>) {
      visit.memory(field.data, static_cast<std::size_t>(field.size));
    } else if constexpr (is_a<bare, cereal::base_class>) {
      call_hook(*field.base_ptr, *this);
    } else if constexpr (std::is_array_v<Field>) {
      for (auto& each : field) unwrap(each);
    } else {
      visit(field);
    }
  }

  Visit visit;
};

struct ignore_fields {
  template <class Field>
  void operator()(Field& /*field*/) const {}
  static void memory(const void* /*data*/, std::size_t /*size*/) {}
};

template <class T>
concept has_member_hook =
    requires(archive<ignore_fields>& fields, T& value) { cereal::access::member_serialize(fields, value); };
template <class T>
concept has_versioned_hook =
    requires(archive<ignore_fields>& fields, T& value) { cereal::access::member_serialize(fields, value, 0U); };
template <class T>
concept has_free_hook = requires(archive<ignore_fields>& fields, T& value) { serialize(fields, value); };

/// A type with cereal's `serialize` function. One that is const could not load, and so serves something else.
template <class T>
concept hooked = std::is_class_v<T> && !foreign_serialize<std::remove_cv_t<T>> && !has_member_hook<const T> &&
                 (has_member_hook<T> || has_versioned_hook<T> || has_free_hook<T>);

template <class T, class Visit, bool Loading>
void call_hook(T& value, archive<Visit, Loading>& fields) {
  if constexpr (has_member_hook<T>) {
    cereal::access::member_serialize(fields, value);
  } else if constexpr (has_versioned_hook<T>) {
    cereal::access::member_serialize(fields, value, cereal::detail::Version<T>::version);
  } else if constexpr (has_free_hook<T>) {
    serialize(fields, value);
  } else {
    fields.visit(value);
  }
}

enum class encoding : std::uint8_t { none, raw, hook, tuple, optional, variant, container, path };

/// Only the standard library's types are known to be nothing more than their elements.
template <class T>
concept standard = type_name<T>().starts_with("std::");

template <class T>
consteval encoding encoding_of() {
  if constexpr (std::is_trivially_copyable_v<T> && !std::is_array_v<T>) {
    return encoding::raw;
  } else if constexpr (!standard<T>) {
    return hooked<T> ? encoding::hook : encoding::none;
  } else if constexpr (is_a<T, std::optional>) {
    return encoding::optional;
  } else if constexpr (is_a<T, std::variant>) {
    return encoding::variant;
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    return encoding::tuple;
  } else if constexpr (requires(const T& items) { items.get_allocator(), items.begin(); }) {
    return encoding::container;
  } else {
    return requires { T::preferred_separator; } ? encoding::path : encoding::none;
  }
}

template <class T>
inline constexpr bool is_view = std::is_pointer_v<T> || is_a<T, std::basic_string_view>;
template <class T, std::size_t N>
inline constexpr bool is_view<std::span<T, N>> = true;

/// A container is rebuilt with new function objects, so these must have no state to lose.
template <class T>
concept keeps_no_rule =
    (!requires { typename T::key_compare; } || std::is_empty_v<typename T::key_compare>) && (!requires {
      typename T::hasher;
    } || (std::is_empty_v<typename T::hasher> && std::is_empty_v<typename T::key_equal>));

template <class Qualified, bool ViewsLast>
consteval bool can_encode() {
  using T = std::remove_cv_t<Qualified>;
  if constexpr (!std::is_object_v<T> || !std::is_move_constructible_v<T>) {
    return false;
  } else if constexpr (is_view<T>) {
    return ViewsLast;
  } else if constexpr (is_a<T, std::variant>) {
    return []<class... Ts>(std::variant<Ts...>*) {
      return (can_encode<Ts, ViewsLast>() && ...);
    }(static_cast<T*>(nullptr));
  } else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple>) {
    return []<template <class...> class Tuple, class... Ts>(Tuple<Ts...>*) {
      return (can_encode<Ts, ViewsLast>() && ...);
    }(static_cast<T*>(nullptr));
  } else if constexpr (encoding_of<T>() == encoding::container) {
    return keeps_no_rule<T> && std::default_initializable<T> && can_encode<typename T::value_type, ViewsLast>();
  } else if constexpr (is_a<T, std::optional> || encoding_of<T>() == encoding::tuple) {
    return can_encode<typename T::value_type, ViewsLast>();
  } else if constexpr (encoding_of<T>() == encoding::hook) {
    return std::is_default_constructible_v<T>;
  } else {
    return encoding_of<T>() != encoding::none;
  }
}

/// A type that this process can write to bytes and read back. Pointers and views are written as addresses.
/// The fields that a hook names are not looked at here: `put` throws if one of them cannot be written.
template <class T>
concept spillable = can_encode<T, true>();

/// The same, less pointers, views and standard wrappers of those, which mean nothing to another process.
template <class T>
concept sendable = can_encode<T, false>();

}  // namespace numastream::detail
