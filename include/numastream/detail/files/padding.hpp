#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>

#include "numastream/detail/base/inline.hpp"
#include "numastream/detail/files/value_mask.hpp"
#include "numastream/detail/types/structure.hpp"

// The bytes of a record that are no part of its value hold whatever lay in memory before, and must not reach a file.
namespace numastream::detail {

struct has_spare_bytes_question {
  template <class T>
  static consteval answer about() {
    if constexpr (std::has_unique_object_representations_v<T> && structure_of<T> == structure::scalar) {
      return answer::no;
    } else if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
      return answer::no;
    } else if constexpr (structure_of<T> == structure::array) {
      return answer::ask_its_parts;
    } else if constexpr (structure_of<T> == structure::aggregate) {
      constexpr std::size_t used = []<class... Fields>(type_list<Fields...>) {
        return (std::size_t{0} + ... + sizeof(Fields));
      }(parts_of<T>());
      return fields_of<T>::addressable && used == sizeof(T) ? answer::ask_its_parts : answer::yes;
    } else {
      return std::has_unique_object_representations_v<T> && structure_of<T> != structure::choice ? answer::no
                                                                                                 : answer::yes;
    }
  }
};

template <class T>
concept has_spare_bytes = any_part<has_spare_bytes_question, T>();

struct is_choice_question {
  template <class T>
  static consteval answer about() {
    if (is_a<T, std::optional> || is_a<T, std::variant>) return answer::yes;
    return structure_of<T> == structure::array || structure_of<T> == structure::aggregate ? answer::ask_its_parts
                                                                                          : answer::no;
  }
};

template <class T>
NUMASTREAM_INLINE inline void clear_spare_bytes(T& record);

/// An optional or a variant starts with room for its largest part, and leaves what it does not use as it was.
template <class T>
void clear_unused_room(T& record) {
  if constexpr (is_a<T, std::optional> || is_a<T, std::variant>) {
    constexpr std::size_t room = []<class... Parts>(type_list<Parts...>) {
      return std::max({sizeof(Parts)...});
    }(parts_of<T>());
    detail::for_each_part(record, [&]<class Part>(const Part& held) {
      constexpr std::size_t used = std::is_empty_v<Part> ? 0 : sizeof(Part);
      if constexpr (used > 0) detail::clear_spare_bytes(const_cast<Part&>(held));
      std::memset(reinterpret_cast<std::byte*>(std::addressof(record)) + used, 0, room - used);
    });
  } else if constexpr (any_part<is_choice_question, T>()) {
    detail::for_each_part(record, []<class Part>(const Part& part) { clear_unused_room(const_cast<Part&>(part)); });
  }
}

template <class T>
NUMASTREAM_INLINE inline void clear_spare_bytes(T& record) {
  if constexpr (has_spare_bytes<T>) {
    detail::clear_unused_room(record);
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(std::addressof(record));
#else
    const unsigned char* const mask = value_mask<T>().data();
    auto* const bytes = reinterpret_cast<unsigned char*>(std::addressof(record));
    for (std::size_t i = 0; i < sizeof(T); ++i) bytes[i] &= mask[i];
#endif
  }
}

/// Calls `use` with a record's bytes, in which padding and other unused bytes are zero.
template <class T, class Use>
NUMASTREAM_INLINE inline bool with_record_bytes(const T& record, const Use& use) {
  const auto use_copy = [&](unconstructed<T>& copy) NUMASTREAM_INLINE {
    std::memcpy(static_cast<void*>(std::addressof(copy.object)), std::addressof(record), sizeof(T));
    detail::clear_spare_bytes(copy.object);
    return use(std::addressof(copy.object), sizeof(T));
  };
  if constexpr (!has_spare_bytes<T>) {
    return use(std::addressof(record), sizeof(T));
  } else if constexpr (sizeof(T) <= 65536) {
    unconstructed<T> copy;
    return use_copy(copy);
  } else {
    return use_copy(*std::make_unique<unconstructed<T>>());
  }
}

}  // namespace numastream::detail
