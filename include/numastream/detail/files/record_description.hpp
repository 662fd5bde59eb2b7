#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "numastream/detail/files/element_type.hpp"
#include "numastream/detail/types/structure.hpp"

// What a stored file says about a record, such as `{id: int64, place: {x: float32, y: float32}, code: char[4]}`.
// It is the same for every compiler. docs/file-format.md has the grammar.
namespace numastream::detail {

template <class T>
std::string describe();

template <class T, class... Parts>
std::string describe_parts(type_list<Parts...> /*parts*/) {
  std::string text;
  std::size_t index = 0;
  [[maybe_unused]] const auto add = [&](const std::string& part) {
    if (index > 0) text += ", ";
    if constexpr (has_addressable_fields<T>) text.append(field_names<T>[index]).append(": ");
    text += part;
    ++index;
  };
  (add(describe<std::remove_cv_t<Parts>>()), ...);
  return text;
}

template <class T>
std::string describe() {
  constexpr structure made = structure_of<T>;
  constexpr std::string_view calendar = "std::chrono::";
  if constexpr (std::same_as<T, char>) {
    return "char";  // Signed on some processors, and unsigned on others.
  } else if constexpr (made == structure::array) {
    using item = std::remove_cvref_t<decltype(std::declval<T&>()[0])>;
    return describe<item>() + '[' + std::to_string(sizeof(T) / sizeof(item)) + ']';
  } else if constexpr (made == structure::aggregate) {
    return '{' + describe_parts<T>(parts_of<T>()) + '}';
  } else if constexpr (is_a<T, std::optional>) {
    return "optional<" + describe<std::remove_cv_t<typename T::value_type>>() + '>';
  } else if constexpr (made == structure::choice) {
    return "variant<" + describe_parts<T>(parts_of<T>()) + '>';
  } else if constexpr (chrono_duration<T> || chrono_time_point<T>) {
    return (chrono_duration<T> ? "duration<" : "time_point<") + describe<typename T::rep>() + ", " +
           std::to_string(T::period::num) + '/' + std::to_string(T::period::den) + '>';
  } else if constexpr (type_name<T>().starts_with(calendar) && type_name<T>().find('<') == std::string_view::npos) {
    return std::string(type_name<T>().substr(calendar.size()));
  } else {
    return element_type_of<T>.name();
  }
}

/// The description of `T`. It is empty where it would say no more than the `element_type`.
template <class T>
std::string record_description() {
  if constexpr (element_type_of<T>.kind == element_kind::record) {
    if (std::string text = describe<T>(); text != element_type_of<T>.name()) return text;
  }
  return {};
}

/// False if the types differ, or a field has moved. Fields may be renamed, and an empty description suits any other.
bool same_record(std::string_view held, std::string_view wanted);

}  // namespace numastream::detail
