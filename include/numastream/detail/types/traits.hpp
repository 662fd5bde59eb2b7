#pragma once

#include <string_view>

namespace numastream::detail {

template <class... Ts>
struct type_list {};

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Ts, template <class...> class Template>
inline constexpr bool is_a<Template<Ts...>, Template> = true;

/// The name of `T`, as the compiler spells it.
template <class T>
constexpr std::string_view type_name() noexcept {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view rest = signature.substr(signature.find("T = ") + 4);
  return rest.substr(0, rest.find(';') < rest.size() ? rest.find(';') : rest.size() - 1);
}

/// A type of the standard library. Unlike a user's class, it is known to hold nothing beyond what its interface shows.
template <class T>
concept standard = type_name<T>().starts_with("std::");

}  // namespace numastream::detail
