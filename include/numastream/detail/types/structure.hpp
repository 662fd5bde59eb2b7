#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "numastream/detail/types/fields.hpp"

// Sorts every type into one of a few kinds, and lists its parts: the types that it holds or points to. Finding views,
// measuring memory, spilling, hashing, ordering and clearing padding all recurse over those parts.
namespace numastream::detail {

enum class structure : std::uint8_t {
  scalar,     ///< A number or an enum.
  view,       ///< It points to its one part, which somebody else owns.
  tuple,      ///< All of its parts: a pair, a tuple, a complex number, a duration or a point in time.
  aggregate,  ///< All of its parts, as a struct with `has_fields`.
  choice,     ///< One of its parts: an optional, a variant or an expected.
  array,      ///< A fixed number of its one part, within itself.
  container,  ///< Any number of its one part, on the heap.
  owner,      ///< It owns its parts, but has no usual way to reach them: a smart pointer, a queue, a regex.
  opaque,     ///< Nothing is known.
};

template <structure Kind, class... Parts>
struct made_of {
  static constexpr structure kind = Kind;
  using parts = type_list<Parts...>;
};

template <class T>
concept complex_number = std::floating_point<typename T::value_type> &&
                         sizeof(T) == 2 * sizeof(typename T::value_type) && requires(T number) {
                           number.real();
                           number.imag();
                         };

// These are recognised by their members, which spares users the compile time of their headers.
template <class T>
concept chrono_duration = standard<T> && requires(T time) { time.count(), T::period::den; };
template <class T>
concept chrono_time_point = standard<T> && requires(T time) { time.time_since_epoch(); };
template <class T>
concept filesystem_path = standard<T> && requires { T::preferred_separator; };

/// `std::expected`, or another library's.
template <class T>
concept expected_like = requires(const T& result) {
  { result.has_value() } -> std::same_as<bool>;
  result.value();
  result.error();
};

template <class T>
concept smart_pointer = is_a<T, std::unique_ptr> || is_a<T, std::shared_ptr> || is_a<T, std::weak_ptr>;

/// An iterator into a container, as opposed to one that computes its elements.
template <class T>
concept plain_iterator = sizeof(T) == sizeof(void*) && std::is_trivially_copyable_v<T> && std::forward_iterator<T> &&
                         std::is_lvalue_reference_v<std::iter_reference_t<T>>;

/// A standard class that cleans up after itself, and so owns what its template arguments name. `std::any` names
/// nothing.
template <class T>
concept standard_owner =
    standard<T> && !std::is_trivially_destructible_v<T> && !std::ranges::view<T> && !requires(T held) { held.type(); };

template <class T>
made_of<structure::owner> owner_of_arguments(std::type_identity<T>);
template <template <class...> class Template, class... Arguments>
made_of<structure::owner, Arguments...> owner_of_arguments(std::type_identity<Template<Arguments...>>);

template <class T>
consteval auto deduce_structure() {
  if constexpr (!std::is_class_v<T>) {
    return made_of<std::is_union_v<T> || std::is_function_v<T> ? structure::opaque : structure::scalar>();
  } else if constexpr (has_fields<T>) {
    return []<class... Fields>(type_list<Fields...>) {
      return made_of<structure::aggregate, Fields...>();
    }(field_types<T>());
  } else if constexpr (std::is_aggregate_v<T>) {
    return made_of<structure::opaque>();
  } else if constexpr (standard<T> && complex_number<T>) {
    return made_of<structure::tuple, typename T::value_type, typename T::value_type>();
  } else if constexpr (chrono_duration<T> || chrono_time_point<T>) {
    return made_of<structure::tuple, typename T::rep>();
  } else if constexpr (expected_like<T>) {
    using value = std::remove_cvref_t<decltype(std::declval<const T&>().value())>;
    return made_of<structure::choice, std::remove_cvref_t<decltype(std::declval<const T&>().error())>,
                   std::conditional_t<std::is_void_v<value>, std::monostate, value>>();
  } else if constexpr (requires {
                         typename T::allocator_type;
                         typename T::value_type;
                       }) {
    // A JSON value is its own element, and a scalar one iterates over itself.
    using item = typename T::value_type;
    return made_of<std::same_as<item, T> ? structure::owner : structure::container, item>();
  } else if constexpr (smart_pointer<T>) {
    // An incomplete type is taken for a C library's handle, and `int` stands in for it.
    using owned = std::conditional_t<requires { sizeof(typename T::element_type); }, typename T::element_type, int>;
    return made_of<structure::owner, owned>();
  } else if constexpr (filesystem_path<T>) {
    return made_of<structure::owner, typename T::string_type>();
  } else if constexpr (plain_iterator<T>) {
    return made_of<structure::view, std::iter_value_t<T>>();
  } else if constexpr (standard_owner<T> || (standard<T> && requires(T code) { code.category(); })) {
    return decltype(owner_of_arguments(std::type_identity<T>()))();
  } else {
    return made_of<structure::opaque>();
  }
}

/// The kind and the parts of `T`, which has no `const`. To describe another type, specialise it as a `made_of`.
template <class T>
struct anatomy;

template <class T>
  requires std::is_object_v<T> || std::is_function_v<T>
struct anatomy<T> : decltype(deduce_structure<T>()) {};

// clang-format off
// NOLINTBEGIN(modernize-avoid-c-arrays)
template <class T> struct anatomy<T&> : made_of<structure::view, T> {};
template <class T> struct anatomy<T&&> : made_of<structure::view, T> {};
template <class T> struct anatomy<T*> : made_of<structure::view, T> {};
template <class T> struct anatomy<std::reference_wrapper<T>> : made_of<structure::view, T> {};
template <class T> struct anatomy<std::initializer_list<T>> : made_of<structure::view, T> {};
template <class T, class Traits> struct anatomy<std::basic_string_view<T, Traits>> : made_of<structure::view, T> {};
template <class T, std::size_t N> struct anatomy<std::span<T, N>> : made_of<structure::view, T> {};
template <class T, std::size_t N> struct anatomy<T[N]> : made_of<structure::array, T> {};
template <class T, std::size_t N> struct anatomy<std::array<T, N>> : made_of<structure::array, T> {};
template <class A, class B> struct anatomy<std::pair<A, B>> : made_of<structure::tuple, A, B> {};
template <class... Ts> struct anatomy<std::tuple<Ts...>> : made_of<structure::tuple, Ts...> {};
template <class T> struct anatomy<std::optional<T>> : made_of<structure::choice, std::monostate, T> {};
template <class... Ts> struct anatomy<std::variant<Ts...>> : made_of<structure::choice, Ts...> {};
// NOLINTEND(modernize-avoid-c-arrays)
// clang-format on

template <class T>
inline constexpr structure structure_of = anatomy<std::remove_cv_t<T>>::kind;

template <class T>
using parts_of = typename anatomy<std::remove_cv_t<T>>::parts;

template <class Part>
std::remove_cv_t<std::remove_all_extents_t<Part>>* only_part(type_list<Part>);

/// What a view points to, or an array or a container holds.
template <class T>
using part_of = std::remove_pointer_t<decltype(only_part(parts_of<T>()))>;

/// A question is a struct whose `about<T>()` gives one of these. `any_part` asks it of a type and of its parts.
enum class answer : std::uint8_t { no, yes, ask_its_parts };

template <class Question, class T, class... Enclosing>
consteval bool any_part();

template <class Question, class... Enclosing>
struct answered_with_no {
  template <class Field>
  static constexpr bool passes = !any_part<Question, Field, Enclosing...>();
};

/// Whether the answer is yes for `T`, or for a part of it at any depth. What cannot be looked into counts as yes.
template <class Question, class Qualified, class... Enclosing>
consteval bool any_part() {
  using T = std::remove_cv_t<Qualified>;
  if constexpr ((std::same_as<T, Enclosing> || ...)) {
    return false;  // A recursive type, whose other parts decide.
  } else if constexpr (constexpr answer given = Question::template about<T>(); given != answer::ask_its_parts) {
    return given == answer::yes;
  } else if constexpr (structure_of<T> != structure::opaque) {
    return []<class... Parts>(type_list<Parts...>) {
      return (any_part<Question, Parts, T, Enclosing...>() || ...);
    }(parts_of<T>());
  } else if constexpr (counted_aggregate<T>) {
    // Probes (see fields.hpp) find the fields' types even where a structured binding fails. They cannot tell a
    // reference from a value, so a struct with a field that has no default, as a reference has not, counts as yes.
    return !counted_by_braces<T> || !all_fields_pass<T, answered_with_no<Question, T, Enclosing...>>();
  } else {
    return true;
  }
}

/// Returns `function(parts...)`, for a tuple or an aggregate. Its parameters must be const references.
template <class T, class Function>
NUMASTREAM_INLINE constexpr decltype(auto) with_parts(const T& value, Function&& function) {
  if constexpr (structure_of<T> == structure::aggregate) {
    return detail::with_fields(value, function);
  } else if constexpr (complex_number<T>) {
    return function(value.real(), value.imag());
  } else if constexpr (chrono_duration<T>) {
    return function(value.count());
  } else if constexpr (chrono_time_point<T>) {
    return function(value.time_since_epoch().count());
  } else {
    return std::apply(function, value);
  }
}

/// Which of its parts a choice holds.
template <class T>
constexpr std::size_t index_of_choice(const T& choice) noexcept {
  if constexpr (is_a<T, std::variant>) {
    return choice.index();
  } else {
    return choice.has_value() ? 1 : 0;
  }
}

template <std::size_t Index, class T>
constexpr decltype(auto) alternative(const T& choice) {
  if constexpr (is_a<T, std::variant>) {
    return std::get<Index>(choice);
  } else if constexpr (Index == 0 && expected_like<T>) {
    return choice.error();
  } else if constexpr (Index == 0 || std::is_void_v<decltype(choice.value())>) {
    return std::monostate();
  } else {
    return choice.value();
  }
}

template <class... Ts>
consteval std::size_t count_of(type_list<Ts...> /*types*/) {
  return sizeof...(Ts);
}

/// Returns `function` of what each choice holds. They must all hold the same one of their parts.
template <std::size_t Index = 0, class Function, class T, class... Others>
constexpr auto with_chosen(const Function& function, const T& choice, const Others&... others) {
  if constexpr (Index + 1 < count_of(parts_of<T>())) {
    if (detail::index_of_choice(choice) != Index) return detail::with_chosen<Index + 1>(function, choice, others...);
  }
  return function(detail::alternative<Index>(choice), detail::alternative<Index>(others)...);
}

/// Calls `action` for each part that a value owns and that can be reached, one level down.
template <class T, class Action>
constexpr void for_each_part(const T& value, const Action& action) {
  constexpr structure kind = structure_of<T>;
  if constexpr (kind == structure::tuple || kind == structure::aggregate) {
    [&]<class... Declared>(type_list<Declared...>) {
      detail::with_parts(
          value, [&](const auto&... parts) { ((std::is_reference_v<Declared> ? void() : void(action(parts))), ...); });
    }(parts_of<T>());
  } else if constexpr (kind == structure::choice) {
    detail::with_chosen(action, value);
  } else if constexpr ((kind == structure::array || kind == structure::container) && std::ranges::range<const T>) {
    for (const auto& each : value) action(each);
  } else if constexpr (filesystem_path<T>) {
    action(value.native());
  }
}

}  // namespace numastream::detail
