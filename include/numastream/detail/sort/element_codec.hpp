#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>

#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/sort/records.hpp"

namespace numastream::detail {

template <class T>
concept storable_in_runs = is_record<T> || spillable<T>;

/// What the compiled half needs to hold elements, write them and read them back.
struct element_codec {
  std::size_t size;
  std::string_view name;
  placed_memory (*allocate)(std::size_t count, const run& owner);
  void (*destroy)(void* elements, std::size_t count) noexcept;
  bool is_record;
  bool borrows = false;  ///< What `read` makes points into its input.
  /// These two are null for a record, whose bytes are written as they are, and for a type that cannot spill.
  /// `write` returns the element's `heap_bytes`, and prefetches for one that is `upcoming`.
  /// `read` constructs it at `place`.
  std::size_t (*write)(bytes& out, const void* element, const void* upcoming) = nullptr;
  void (*read)(std::span<const std::byte>& in, void* place) = nullptr;
};

template <class T>
consteval element_codec make_codec() {
  element_codec codec{
      .size = sizeof(T),
      .name = type_name<T>(),
      .allocate = [](std::size_t count, const run& owner) { return owner.allocate<T>(count, placement::caller); },
      .destroy = [](void* elements, std::size_t count) noexcept { std::destroy_n(static_cast<T*>(elements), count); },
      .is_record = is_record<T>};
  if constexpr (!is_record<T> && spillable<T>) {
    codec.write = [](bytes& out, const void* element, [[maybe_unused]] const void* upcoming) {
      if constexpr (standard<T> && requires(const T& items) { items.data(); }) {
        __builtin_prefetch(static_cast<const T*>(upcoming)->data());
        __builtin_prefetch(static_cast<const T*>(upcoming)->data() + static_cast<const T*>(upcoming)->size());
      }
      detail::put(out, *static_cast<const T*>(element));
      return detail::heap_bytes(*static_cast<const T*>(element));
    };
    codec.read = [](std::span<const std::byte>& in, void* place) { ::new (place) T(detail::take<T>(in)); };
  }
  return codec;
}

template <class T>
inline constexpr element_codec element_codec_of = make_codec<T>();

}  // namespace numastream::detail
