#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "numastream/detail/types/arity.hpp"

// The fields of an aggregate: their types, values and names.
//
// A structured binding gives all three, but one that does not suit its struct is a hard error. So the struct is first
// examined by trying to initialise it, which may fail harmlessly.
namespace numastream::detail {

/// A probe converts to any type for which `Test::passes<Field>`, so whether `T{probe, ...}` compiles tells about the
/// fields of `T`. It is never evaluated. It cannot be copied, or a `std::any` field would store the probe itself.
template <class Test>
struct probe {
  probe() = default;
  explicit probe(std::size_t /*position*/) {}
  probe(const probe&) = delete;

  template <class Field>
    requires(Test::template passes<Field>)
  operator Field() const&& {
    __builtin_unreachable();
  }

 private:
  // Private, not absent or deleted, or else the probe would go on to the first field of a nested struct.
  template <class Field>
    requires(!Test::template passes<Field>)
  operator Field() const&& {
    __builtin_unreachable();
  }
};

struct any_type {
  template <class Field>
  static constexpr bool passes = true;
};

using any_field = probe<any_type>;

struct any_reference {
  template <class Field>
  operator Field&() const {
    __builtin_unreachable();
  }
};

/// Rejects what a structured binding cannot take apart: a base class of `T`, and an anonymous struct or
/// union.
template <class T>
struct named_member_of {
  template <class Field>
  static constexpr bool passes = [] {
    if constexpr (std::is_class_v<Field> || std::is_union_v<Field>) {
      constexpr std::string_view name = type_name<Field>();
      return !std::is_base_of_v<Field, T> && !name.ends_with("<unnamed struct>") &&
             !name.ends_with("<unnamed union>") && !name.ends_with(")");
    }
    return true;
  }();
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wconversion"
template <class T, class Probe, std::size_t... I>
consteval bool takes_in_braces(std::index_sequence<I...> /*positions*/) {
  return requires { T{Probe(I)...}; };
}

// With parentheses each value initialises one whole field. Braces would spread several values over an array field.
template <class T, std::size_t... I>
consteval bool takes_exactly(std::index_sequence<I...> /*positions*/) {
  return requires { T{any_field(I)...}; } && !requires { T{any_field(I)..., {}}; } && !requires {
    T{any_field(I)..., any_field()};
  } && !requires { T{any_field(I)..., any_reference()}; } && (sizeof...(I) == 1 || requires { T(any_field(I)...); });
}
#pragma GCC diagnostic pop

inline constexpr std::size_t uncounted = most_fields + 1;

/// Counts fields by initialising each from `{}`. An array counts once, but every field needs a default constructor.
template <class T, std::size_t N = 0>
consteval std::size_t count_by_braces() {
  if constexpr (N < most_fields && arity<std::min(N + 1, most_fields)>::template takes<T>) {
    return count_by_braces<T, N + 1>();
  } else {
    using found = arity<N>;
    // NOLINTNEXTLINE(misc-redundant-expression): the probes differ.
    const bool has_more = found::template takes<T, any_field> || found::template takes<T, any_reference>;
    return found::template takes<T> && !has_more ? N : uncounted;
  }
}

template <class T, std::size_t N = 1>
consteval std::size_t count_by_probes() {
  if constexpr (N < uncounted && !takes_exactly<T>(std::make_index_sequence<N>())) {
    return count_by_probes<T, N + 1>();
  } else {
    return N;
  }
}

template <class T>
inline constexpr bool counted_by_braces = count_by_braces<T>() != uncounted;

/// The number of an aggregate's fields and base classes, or `uncounted` if that cannot be found out.
template <class T>
inline constexpr std::size_t field_count = [] {
  if constexpr (counted_by_braces<T>) {
    return count_by_braces<T>();
  } else {
    return count_by_probes<T>();
  }
}();

template <class T>
concept counted_aggregate = std::is_class_v<T> && std::is_aggregate_v<T> && field_count<T> != uncounted;

/// Whether `Test::passes` for the type of each field and base class. An array stands for its elements.
template <counted_aggregate T, class Test>
consteval bool all_fields_pass() {
  return []<std::size_t... I>(std::index_sequence<I...> /*positions*/) {
    if constexpr (counted_by_braces<T>) {
      return (arity<I>::template takes<T, probe<Test>> && ...);
    } else {
      return takes_in_braces<T, probe<Test>>(std::index_sequence<I...>());
    }
  }(std::make_index_sequence<field_count<T>>());
}

/// An aggregate with up to `most_fields` fields, and neither a base class nor a field of an unnamed type.
template <class T>
concept has_fields =
    counted_aggregate<T> && !requires { std::tuple_size<T>::value; } && all_fields_pass<T, named_member_of<T>>();

template <has_fields T>
using fields_of = decltype(arity<field_count<T>>::declared(std::declval<T&>()));

/// A `type_list` of the fields' types, as they are declared.
template <has_fields T>
using field_types = typename fields_of<T>::types;

/// Returns `function(fields...)`. Its parameters must be const references, and a bit-field is given as a copy.
template <has_fields T, class Function>
NUMASTREAM_INLINE constexpr decltype(auto) with_fields(const T& object, Function&& function) {
  return arity<field_count<T>>::apply(object, function);
}

/// False with a bit-field, or a field that packing may have misaligned.
template <class T>
concept has_addressable_fields =
    has_fields<T> && fields_of<T>::addressable && []<class... Fields>(type_list<Fields...>) {
      return ((!std::is_reference_v<Fields> && alignof(Fields) <= alignof(T)) && ...);
    }(field_types<T>());

/// Room for a `T` that is never constructed, so that its fields have constant addresses.
template <class T>
union unconstructed {
  constexpr unconstructed() noexcept : nothing() {}
  constexpr ~unconstructed() {}  // NOLINT(modernize-use-equals-default): that would delete it.

  char nothing;
  T object;
};

template <class T>
inline const unconstructed<T> unconstructed_object;

/// Clang 17 takes a field's address as a template argument only inside a struct.
template <class T>
struct field_address {
  const T* field;
};

/// The compiler spells an address as an expression that ends in the field's name.
template <auto Address>
consteval std::string_view name_at() {
  constexpr auto in_name = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || (c & 0x80) != 0;
  };
  std::string_view text = __PRETTY_FUNCTION__;
  text = text.substr(0, text.find(';'));
  while (!in_name(text.back())) text.remove_suffix(1);
  const auto start = std::find_if_not(text.rbegin(), text.rend(), in_name).base();
  return {start, text.end()};
}

template <has_addressable_fields T>
inline constexpr auto field_names = []<std::size_t... I>(std::index_sequence<I...>) {
  [[maybe_unused]] constexpr auto addresses =
      with_fields(unconstructed_object<T>.object, []<class... Fields>(const Fields&... fields) {
        return std::tuple(field_address<Fields>{__builtin_addressof(fields)}...);
      });
  return std::array<std::string_view, sizeof...(I)>{name_at<std::get<I>(addresses)>()...};
}(std::make_index_sequence<field_count<T>>());

}  // namespace numastream::detail
