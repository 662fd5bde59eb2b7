#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/types/structure.hpp"

// Equality, hashing and ordering all take a key apart in the same way, down to text, numbers and opaque classes.
namespace numastream::detail {

/// Keys that compare by their characters. A C string is one, since nobody means its address.
template <class T>
concept text_key = std::same_as<T, std::string> || std::same_as<T, std::string_view> ||
                   std::same_as<std::decay_t<T>, const char*> || std::same_as<std::decay_t<T>, char*>;

/// Keys that are one machine word. No two of them have the same hash.
template <class T>
concept integer_key = (std::integral<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t);

/// The characters of a text key. A field such as `char symbol[4]` may be full, with no NUL. A null pointer has none.
template <text_key T>
constexpr std::string_view as_text(const T& key) {
  if constexpr (std::is_array_v<T>) {
    const std::string_view field(key, std::extent_v<T>);
    return field.substr(0, field.find('\0'));
  } else if constexpr (std::is_pointer_v<T>) {
    return key != nullptr ? key : "";
  } else {
    return key;
  }
}

/// Converts a key to the type that it is stored as, such as a `std::string` for a `std::string_view`.
template <class Stored, class Found>
Stored stored_key(Found&& key) {
  using found = std::remove_cvref_t<Found>;
  if constexpr (text_key<found> && !std::is_class_v<found> && std::is_class_v<Stored> &&
                std::constructible_from<Stored, std::string_view>) {
    return Stored(detail::as_text(key));
  } else {
    return Stored(std::forward<Found>(key));
  }
}

enum class key_kind : std::uint8_t {
  text,
  floating_point,
  parts,     ///< A tuple or an aggregate, part by part.
  choice,    ///< An optional or a variant, by which part it holds and then by that part.
  sequence,  ///< Element by element.
  hash_set,  ///< The same in any order, so such keys are equal or not, but have no order.
  whole,     ///< It cannot be taken apart, so its own operators are used.
};

template <class T>
inline constexpr key_kind kind_of_key = [] {
  constexpr structure made = structure_of<T>;
  if constexpr (text_key<T>) {
    return key_kind::text;
  } else if constexpr (std::floating_point<T>) {
    return key_kind::floating_point;
  } else if constexpr (made == structure::tuple || made == structure::aggregate) {
    return key_kind::parts;
  } else if constexpr (made == structure::choice) {
    return key_kind::choice;
  } else if constexpr (made == structure::opaque || made == structure::owner || !std::ranges::range<const T> ||
                       requires { typename T::traits_type; }) {
    return key_kind::whole;
  } else {
    return requires { typename T::hasher; } ? key_kind::hash_set : key_kind::sequence;
  }
}();

/// A type whose operators are the user's, and so take precedence over its parts.
template <class T>
concept users_class = std::is_class_v<T> && !standard<T>;

/// Whether `Question` is answered with no for all parts of `T`, whatever it says about `T` itself.
template <class Question, class T>
concept no_part_of = kind_of_key<T> != key_kind::whole && []<class... Parts>(type_list<Parts...>) {
  return (!any_part<Question, Parts, T>() && ...);
}(parts_of<T>());

struct is_floating_point_question {
  template <class T>
  static consteval answer about() {
    if constexpr (std::is_reference_v<T>) {
      return answer::ask_its_parts;
    } else if constexpr (kind_of_key<T> == key_kind::whole || kind_of_key<T> == key_kind::text) {
      return answer::no;
    } else {
      return std::floating_point<T> ? answer::yes : answer::ask_its_parts;
    }
  }
};

/// Such a key may hold a NaN, on which the usual operators fail.
template <class T>
concept holds_floating_point = any_part<is_floating_point_question, T>();

/// Returns `function(a's parts...)(b's parts...)`.
template <class A, class B, class Function>
NUMASTREAM_INLINE inline auto with_parts_of_both(const A& a, const B& b, const Function& function) {
  return detail::with_parts(
      a, [&](const auto&... own) NUMASTREAM_INLINE { return detail::with_parts(b, function(own...)); });
}

}  // namespace numastream::detail
