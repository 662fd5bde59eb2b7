#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>

#include "numastream/detail/memory/hooks.hpp"
#include "numastream/detail/types/structure.hpp"

// Which types can be written to bytes, and by what rule.
namespace numastream::detail {

enum class encoding : std::uint8_t { none, raw, hook, tuple, fields, array, choice, container, path };

/// A container is rebuilt with new function objects, so these must have no state to lose.
template <class T>
concept keeps_no_rule =
    (!requires { typename T::key_compare; } || std::is_empty_v<typename T::key_compare>) && (!requires {
      typename T::hasher;
    } || (std::is_empty_v<typename T::hasher> && std::is_empty_v<typename T::key_equal>));

template <class T>
concept has_array_field = has_fields<T> && []<class... Fields>(type_list<Fields...>) {
  return (std::is_array_v<Fields> || ...);
}(field_types<T>());

template <class T>
concept has_volatile_field =
    []<class... Fields>(type_list<Fields...>) { return (std::is_volatile_v<Fields> || ...); }(field_types<T>());

template <class T>
concept usable_hook = !standard<T> && hooked<T> && std::is_default_constructible_v<T>;

/// The rule that a type's structure suggests, whether or not its parts can be written.
template <class T>
consteval encoding structural_encoding() {
  constexpr structure made = structure_of<T>;
  if constexpr (!std::is_object_v<T> || (!std::is_array_v<T> && !std::is_move_constructible_v<T>)) {
    return encoding::none;
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    return encoding::raw;
  } else if constexpr (made == structure::array) {
    return encoding::array;
  } else if constexpr (made == structure::aggregate) {
    return (!has_array_field<T> || has_addressable_fields<T>) && !has_volatile_field<T> ? encoding::fields
                                                                                        : encoding::none;
  } else if constexpr (is_a<T, std::optional> || is_a<T, std::variant>) {
    return encoding::choice;
  } else if constexpr (!standard<T>) {
    return usable_hook<T> ? encoding::hook : encoding::none;
  } else if constexpr (made == structure::tuple) {
    return encoding::tuple;
  } else if constexpr (made == structure::container && requires(const T& items) { items.get_allocator(); }) {
    return keeps_no_rule<T> && std::default_initializable<T> ? encoding::container : encoding::none;
  } else {
    return filesystem_path<T> ? encoding::path : encoding::none;
  }
}

/// With `Hooks`, an aggregate's `serialize` is asked to make up for fields that cannot be written.
template <bool Hooks>
struct is_unwritable_question {
  template <class T>
  static consteval answer about() {
    constexpr encoding rule = structural_encoding<T>();
    if constexpr (rule == encoding::raw || rule == encoding::hook || rule == encoding::path) {
      return answer::no;
    } else if constexpr (requires { requires Hooks && structure_of<T> == structure::aggregate&& usable_hook<T>; }) {
      return answer::no;
    } else {
      return rule == encoding::none ? answer::yes : answer::ask_its_parts;
    }
  }
};

/// A type that this process can write to bytes and read back. Pointers and views are written as addresses.
/// The fields that a hook names are not looked at here: `put` throws if one of them cannot be written.
template <class T>
concept spillable = !any_part<is_unwritable_question<false>, T>() || !any_part<is_unwritable_question<true>, T>();

/// An aggregate goes by its fields wherever it can, since those are all of it, while its `serialize` may leave one out.
template <class Qualified>
consteval encoding encoding_of() {
  using T = std::remove_cv_t<Qualified>;
  constexpr encoding rule = structural_encoding<T>();
  if constexpr (structure_of<T> != structure::aggregate || rule == encoding::raw) {
    return rule;
  } else if constexpr (rule == encoding::fields && []<class... Fields>(type_list<Fields...>) {
                         return (spillable<Fields> && ...);
                       }(parts_of<T>())) {
    return rule;
  } else {
    return usable_hook<T> ? encoding::hook : encoding::none;
  }
}

}  // namespace numastream::detail
