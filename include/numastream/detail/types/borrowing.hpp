#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include "numastream/detail/types/structure.hpp"
#include "numastream/traits.hpp"

// Decides from types alone whether one object can point into another.
namespace numastream::detail {

template <class T>
using bytes_for = std::array<unsigned char, sizeof(T)>;

// To bit_cast to a type without a constexpr constructor, GCC needs it inside a union and Clang outside one.
template <class T>
union made_from_zeros {
  constexpr made_from_zeros() : object(__builtin_bit_cast(T, bytes_for<T>{})) {}

  char nothing;
  T object;
};

template <class T>
concept made_from_bytes =
    std::is_trivially_copyable_v<T> && sizeof(T) <= 16384 &&
    (requires { typename std::bool_constant<(void(__builtin_bit_cast(T, bytes_for<T>{})), true)>; } ||
     requires { typename std::bool_constant<(void(made_from_zeros<T>()), true)>; });

// GCC changes its mind about whether a lambda is trivially copyable, but not about a struct that holds one.
template <class T>
struct wrapped {
  T object;
};

/// True if `T` holds no pointer, reference or union, even in a private field. A constant expression can `bit_cast`
/// bytes to a type only if it has none of those.
template <class T>
concept only_numbers =
    std::is_object_v<T> && std::is_trivially_destructible_v<T> && !std::is_abstract_v<T> && made_from_bytes<wrapped<T>>;

template <class T>
concept proved_free_of_pointers = owning<T> || (structure_of<T> == structure::opaque && std::is_object_v<T> &&
                                                (sizeof(T) < sizeof(void*) || only_numbers<T>));

/// A class whose fields cannot be listed, and so may be anything.
template <class T>
concept uninspectable_class = structure_of<T> == structure::opaque && !(counted_aggregate<T> && counted_by_braces<T>);

/// Is this a view? `Uninspectable` is the answer for a class whose fields cannot be listed.
template <answer Uninspectable>
struct is_view_question {
  template <class T>
  static consteval answer about() {
    if constexpr (proved_free_of_pointers<T>) {
      return answer::no;
    } else if constexpr (structure_of<T> == structure::view) {
      return answer::yes;
    } else {
      return uninspectable_class<T> ? Uninspectable : answer::ask_its_parts;
    }
  }
};

/// True if `T` provably points into nothing but what it owns.
template <class T>
concept self_contained = !any_part<is_view_question<answer::yes>, T>();

/// True if a pointer or a view can be seen in `T`.
template <class T>
concept shows_a_view = any_part<is_view_question<answer::no>, T>();

template <class T>
concept raw_memory = std::is_void_v<T> || std::same_as<T, std::byte> || std::same_as<T, unsigned char>;

/// Can a pointer to a `Target` point to this?
template <class Target>
struct is_target_question {
  template <class T>
  static consteval answer about() {
    if constexpr (structure_of<T> == structure::view) {
      return answer::no;
    } else if constexpr (raw_memory<Target> || std::same_as<T, Target> || (raw_memory<T> && std::integral<Target>)) {
      return answer::yes;
    } else {
      constexpr bool shows_all =
          structure_of<T> != structure::opaque && (structure_of<T> != structure::owner || smart_pointer<T>);
      return std::is_empty_v<T> ? answer::no : (shows_all ? answer::ask_its_parts : answer::yes);
    }
  }
};

/// Does this hold anything that an uninspectable `Class` might point to? Two cases are assumed safe. Nobody keeps a
/// pointer to a lone number or a random generator. And a `Class` that is made from another `Class` has copied or moved
/// its contents.
template <class Class>
struct lends_to_question {
  template <class T>
  static consteval answer about() {
    constexpr structure kind = structure_of<T>;
    if constexpr (std::same_as<T, Class> || kind == structure::scalar || kind == structure::view ||
                  std::is_empty_v<T> ||
                  (kind == structure::opaque && only_numbers<T> && !std::is_trivially_destructible_v<Class>)) {
      return answer::no;
    } else if constexpr (kind == structure::tuple || kind == structure::choice) {
      return answer::ask_its_parts;
    } else {
      return std::same_as<parts_of<T>, type_list<Class>> ? answer::no : answer::yes;
    }
  }
};

/// Stands for an owner that is not known: the locals of a callback that emits, or the buffer of a source that hands its
/// elements over one at a time. Text, spans and classes that own nothing may point into it.
struct unknown_buffer {};

/// Stands for what a callback has captured. Unlike with `unknown_buffer`, a pointer of any type may point into it.
struct unknown_object {};

/// Can this point into an `Owner`?
template <class Owner>
struct points_into_question {
  template <class T>
  static consteval answer about() {
    constexpr bool unknown = std::same_as<Owner, unknown_buffer> || std::same_as<Owner, unknown_object>;
    if constexpr (std::same_as<T, Owner> || proved_free_of_pointers<T>) {
      return answer::no;
    } else if constexpr (structure_of<T> == structure::view) {
      if constexpr (std::same_as<Owner, unknown_object>) return answer::yes;
      if constexpr (unknown) return std::ranges::range<T> || std::same_as<part_of<T>, char> ? answer::yes : answer::no;
      return any_part<is_target_question<part_of<T>>, Owner>() ? answer::yes : answer::no;
    } else if constexpr (uninspectable_class<T>) {
      if constexpr (unknown) return std::is_trivially_destructible_v<T> ? answer::yes : answer::no;
      return any_part<lends_to_question<T>, Owner>() ? answer::yes : answer::no;
    } else {
      return answer::ask_its_parts;
    }
  }
};

struct is_shared_question {
  template <class T>
  static consteval answer about() {
    if constexpr (proved_free_of_pointers<T> && std::is_trivially_copyable_v<T>) return answer::no;
    if (is_a<T, std::shared_ptr> || is_a<T, std::weak_ptr>) return answer::yes;
    return structure_of<T> == structure::view ? answer::no : answer::ask_its_parts;
  }
};

/// False if a copy of a `T` provably has nothing in common with the original.
template <class T>
concept may_share_data = any_part<is_shared_question, T>();

/// False if no pointer or view in a `T` can point to anything that an `Owner` owns.
template <class T, class Owner>
concept may_point_into = any_part<points_into_question<Owner>, T>();

}  // namespace numastream::detail
