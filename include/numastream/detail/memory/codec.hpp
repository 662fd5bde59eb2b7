#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "numastream/detail/memory/serialise.hpp"

// What a page can hold, and how code that is compiled once handles items whose type it does not know.
namespace numastream::detail {

/// True if copying a `T`'s bytes moves it.
template <class T>
inline constexpr bool is_record = std::is_trivially_move_constructible_v<T> && std::is_trivially_destructible_v<T>;
template <class... Ts>
inline constexpr bool is_record<std::tuple<Ts...>> = (is_record<Ts> && ...);

/// Text whose characters lie in the page that holds it, which saves an allocation for each. A `page_writer` copies
/// them.
struct page_text {
  std::string_view view;
};

/// Like a pair, but trivially copyable if its halves are, and no larger than the key if the value is empty.
template <class K, class V>
struct keyed {
  K key;
  [[no_unique_address]] V value;
};

/// How an item becomes bytes, and what it owns on the heap.
template <class T>
struct item_format {
  static consteval bool is_writable() { return spillable<T>; }
  static void write(bytes& out, const T& item) { detail::put(out, item); }
  static T read(std::span<const std::byte>& in) { return detail::take<T>(in); }
  static std::size_t owned_by(const T& item) { return detail::heap_bytes(item); }
};

template <>
struct item_format<page_text> {
  static consteval bool is_writable() { return true; }
  static void write(bytes& out, page_text item) { put_sized(out, std::as_bytes(std::span(item.view))); }
  static page_text read(std::span<const std::byte>& in) { return {take_text(in)}; }
  static std::size_t owned_by(page_text /*item*/) noexcept { return 0; }
};

template <class K, class V>
struct item_format<keyed<K, V>> {
  static consteval bool is_writable() { return item_format<K>::is_writable() && item_format<V>::is_writable(); }
  static void write(bytes& out, const keyed<K, V>& item) {
    item_format<K>::write(out, item.key);
    item_format<V>::write(out, item.value);
  }
  static keyed<K, V> read(std::span<const std::byte>& in) {
    return {item_format<K>::read(in), item_format<V>::read(in)};
  }
  static std::size_t owned_by(const keyed<K, V>& item) {
    return item_format<K>::owned_by(item.key) + item_format<V>::owned_by(item.value);
  }
};

inline std::string_view& text_in(page_text& item) noexcept { return item.view; }
template <class V>
std::string_view& text_in(keyed<page_text, V>& item) noexcept {
  return item.key.view;
}

template <class T>
concept has_page_text = requires(T& item) { detail::text_in(item); };

struct codec {
  std::size_t size;
  std::size_t alignment;
  std::string_view name;
  void (*destroy)(void* items, std::size_t count) noexcept;
  bool is_raw = false;  ///< Its bytes are written as they are.
  /// These two are null for a raw item, and for one that cannot be written. `read` constructs it at `place`.
  void (*write)(bytes& out, const void* items, std::size_t count) = nullptr;
  void (*read)(std::span<const std::byte>& in, void* place) = nullptr;

  [[nodiscard]] constexpr bool is_writable() const noexcept { return is_raw || write != nullptr; }
};

/// The part of an item that a message should blame if it cannot be written.
template <class T>
consteval std::string_view unwritable_part() {
  if constexpr (is_a<T, keyed>) {
    using key = decltype(T::key);
    return unwritable_part<std::conditional_t<item_format<key>::is_writable(), decltype(T::value), key>>();
  } else if constexpr (requires { typename item_format<T>::blamed; }) {
    return type_name<typename item_format<T>::blamed>();
  } else {
    return type_name<T>();
  }
}

template <class T, bool Writes>
consteval codec make_codec_for() {
  codec made{
      .size = sizeof(T), .alignment = alignof(T), .name = {}, .destroy = [](void* items, std::size_t count) noexcept {
        std::destroy_n(static_cast<T*>(items), count);
      }};
  if constexpr (Writes && is_record<T> && !has_page_text<T>) {
    made.is_raw = true;
  } else if constexpr (Writes) {
    made.name = unwritable_part<T>();
    if constexpr (item_format<T>::is_writable()) {
      made.write = [](bytes& out, const void* items, std::size_t count) {
        for (const T& each : std::span(static_cast<const T*>(items), count)) item_format<T>::write(out, each);
      };
      made.read = [](std::span<const std::byte>& in, void* place) { ::new (place) T(item_format<T>::read(in)); };
    }
  }
  return made;
}

/// Without `Writes`, for pages that stay in memory, no serialisation is compiled.
template <class T, bool Writes = true>
inline constexpr codec codec_of = make_codec_for<T, Writes>();

}  // namespace numastream::detail
