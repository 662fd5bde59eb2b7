#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "numastream/spill/bytes.hpp"
#include "numastream/spill/spillable.hpp"

// Values to bytes and back. The bytes are read by the program that wrote them, and are no file format.
namespace numastream::detail {

[[noreturn]] void throw_cannot_spill(std::string_view type, std::string_view stage, std::size_t budget);
[[noreturn]] void throw_cannot_write_field(std::string_view type);

/// Throws the `error` for a stage that has outgrown its budget with a `T` that is not `spillable`.
template <class T>
[[noreturn]] void refuse_to_spill(std::string_view stage, std::size_t budget) {
  throw_cannot_spill(type_name<T>(), stage, budget);
}

/// Appends a value.
template <spillable T>
void put(bytes& out, const T& value);
/// Reads a value, and drops its bytes from `in`.
template <spillable T>
T take(std::span<const std::byte>& in);
/// An estimate of the memory that a value owns beyond its own size. Without `Hooks`, no `serialize` is compiled for it.
template <bool Hooks = true, class T>
std::size_t heap_bytes(const T& value);

/// A string or vector whose elements are copied in one go.
template <class T>
concept flat_container = encoding_of<typename T::value_type>() == encoding::raw &&
                         std::default_initializable<typename T::value_type> && requires(T items) { items.data(); };

inline void put_size(bytes& out, std::uint64_t size) {
  const auto first = static_cast<std::uint8_t>(std::min<std::uint64_t>(size, 255));
  out.append(&first, 1);
  if (first == 255) out.append(&size, sizeof size);
}

inline std::size_t take_size(std::span<const std::byte>& in) {
  const auto first = take<std::uint8_t>(in);
  const std::size_t size = first < 255 ? first : take<std::uint64_t>(in);
  return size;
}

/// Appends some bytes behind their length.
inline void put_sized(bytes& out, std::span<const std::byte> data) {
  put_size(out, data.size());
  out.append(data.data(), data.size());
}

/// The bytes of `put_sized`, in place.
inline std::span<const std::byte> take_sized(std::span<const std::byte>& in) {
  const std::size_t size = take_size(in);
  if (size > in.size()) throw_read_past_end();
  return std::exchange(in, in.subspan(size)).first(size);
}

/// Reads a `std::string` as a view into its input.
inline std::string_view take_text(std::span<const std::byte>& in) {
  const std::size_t size = take_size(in);
  if (size > in.size()) throw_read_past_end();
  return {reinterpret_cast<const char*>(std::exchange(in, in.subspan(size)).data()), size};
}

struct field_writer {
  template <class Field>
  void operator()(const Field& field) const {
    if constexpr (spillable<Field>) {
      detail::put(out, field);
    } else if constexpr (hooked<Field>) {
      archive<field_writer> fields{*this};
      detail::call_hook(const_cast<Field&>(field), fields);
    } else {
      throw_cannot_write_field(type_name<Field>());
    }
  }
  void memory(const void* data, std::size_t size) const { out.append(data, size); }

  bytes& out;
};

struct field_reader {
  template <class Field>
  void operator()(Field& field) const {
    if constexpr (std::is_trivially_copyable_v<Field> && spillable<Field>) {
      consume(in, std::addressof(field), sizeof field);
    } else if constexpr (encoding_of<Field>() == encoding::hook) {
      archive<field_reader, true> fields{*this};
      detail::call_hook(field, fields);
    } else if constexpr (spillable<Field>) {
      // Not by assignment, which a container declares even when its elements have none.
      Field taken = detail::take<Field>(in);
      [&]() noexcept {
        std::destroy_at(std::addressof(field));
        std::construct_at(std::addressof(field), std::move(taken));
      }();
    }
  }
  void memory(void* data, std::size_t size) const { consume(in, data, size); }

  std::span<const std::byte>& in;
};

struct field_measurer {
  template <class Field>
  void operator()(const Field& field) {
    total += detail::heap_bytes(field);
  }
  void memory(const void* /*data*/, std::size_t size) { total += size; }

  std::size_t total = 0;
};

template <spillable T>
void put(bytes& out, const T& value) {
  constexpr encoding rule = encoding_of<T>();
  if constexpr (rule == encoding::raw) {
    out.append(std::addressof(value), sizeof(T));
  } else if constexpr (rule == encoding::hook) {
    archive<field_writer> fields{{out}};
    detail::call_hook(const_cast<T&>(value), fields);
  } else if constexpr (rule == encoding::tuple) {
    std::apply([&](const auto&... part) { (detail::put(out, part), ...); }, value);
  } else if constexpr (rule == encoding::optional) {
    detail::put(out, value.has_value());
    if (value) detail::put(out, *value);
  } else if constexpr (rule == encoding::variant) {
    put_size(out, value.index());
    std::visit([&](const auto& held) { detail::put(out, held); }, value);
  } else if constexpr (rule == encoding::path) {
    detail::put(out, value.native());
  } else {
    put_size(out, static_cast<std::size_t>(std::ranges::distance(value)));
    if constexpr (requires { value.bucket_count(); }) put_size(out, value.bucket_count());
    if constexpr (flat_container<T>) {
      out.append(value.data(), value.size() * sizeof(typename T::value_type));
    } else {
      for (const typename T::value_type& item : value) detail::put(out, item);
    }
  }
}

template <class Variant, std::size_t Index = 0>
Variant take_alternative(std::size_t index, std::span<const std::byte>& in) {
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (index != Index) return take_alternative<Variant, Index + 1>(index, in);
  }
  return Variant(std::in_place_index<Index>, take<std::remove_cv_t<std::variant_alternative_t<Index, Variant>>>(in));
}

template <class T>
T take_container(std::span<const std::byte>& in) {
  using item = typename T::value_type;
  std::size_t count = take_size(in);
  if (count > in.size() && flat_container<T>) throw_read_past_end();
  T items;
  if constexpr (flat_container<T>) {
    items.resize(count);
    consume(in, items.data(), count * sizeof(item));
  } else if constexpr (requires { items.before_begin(); }) {
    for (auto last = items.before_begin(); count > 0; --count) last = items.insert_after(last, take<item>(in));
  } else if constexpr (requires { items.bucket_count(); }) {
    // Into as many buckets and from the last, which restores the order of iteration.
    if (const std::size_t buckets = take_size(in); buckets != items.bucket_count()) items.rehash(buckets);
    std::vector<item> taken;
    taken.reserve(std::min(count, in.size()));
    for (; count > 0; --count) taken.push_back(take<item>(in));
    for (auto each = taken.rbegin(); each != taken.rend(); ++each) items.insert(std::move(*each));
  } else if constexpr (requires { typename T::key_type; }) {
    for (; count > 0; --count) items.emplace_hint(items.end(), take<item>(in));
  } else {
    if constexpr (requires { items.reserve(count); }) items.reserve(std::min(count, in.size()));
    for (; count > 0; --count) items.push_back(take<item>(in));
  }
  return items;
}

template <spillable T>
T take(std::span<const std::byte>& in) {
  constexpr encoding rule = encoding_of<T>();
  if constexpr (rule == encoding::raw) {
    std::array<std::byte, sizeof(T)> image;
    consume(in, image.data(), sizeof(T));
    return std::bit_cast<T>(image);
  } else if constexpr (rule == encoding::hook) {
    T value = T();
    field_reader{in}(value);
    return value;
  } else if constexpr (rule == encoding::tuple) {
    // Braces, because they are evaluated from left to right.
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return T{detail::take<std::remove_cv_t<std::tuple_element_t<I, T>>>(in)...};
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (rule == encoding::optional) {
    return take<bool>(in) ? T(std::in_place, detail::take<std::remove_cv_t<typename T::value_type>>(in)) : T();
  } else if constexpr (rule == encoding::variant) {
    return take_alternative<T>(take_size(in), in);
  } else if constexpr (rule == encoding::path) {
    return T(take<typename T::string_type>(in));
  } else if constexpr (std::same_as<T, std::string>) {
    return T(take_text(in));
  } else {
    return take_container<T>(in);
  }
}

/// What `malloc` takes for a request.
constexpr std::size_t allocated_bytes(std::size_t size) noexcept { return size == 0 ? 0 : (size + 23) / 16 * 16; }

template <bool Hooks, class T>
std::size_t container_heap_bytes(const T& items) {
  using item = typename T::value_type;
  std::size_t total = 0;
  if constexpr (is_a<T, std::basic_string>) {
    if (items.capacity() > T().capacity()) total = allocated_bytes((items.capacity() + 1) * sizeof(item));
  } else if constexpr (requires { items.capacity(); }) {
    total = allocated_bytes(items.capacity() * sizeof(item));
  } else if constexpr (requires { items.shrink_to_fit(); }) {
    total = (items.size() * sizeof(item)) + 600;  // A deque is never without a block.
  } else {
    total = static_cast<std::size_t>(std::ranges::distance(items)) * allocated_bytes(sizeof(item) + 32);
  }
  if constexpr (!std::is_trivially_destructible_v<item>) {
    for (const item& each : items) total += detail::heap_bytes<Hooks>(each);
  }
  return total;
}

template <bool Hooks, class T>
std::size_t heap_bytes(const T& value) {
  if constexpr (std::is_trivially_destructible_v<T>) {
    return 0;
  } else if constexpr (!Hooks && !standard<T>) {
    return sizeof(T);
  } else if constexpr (encoding_of<T>() == encoding::hook) {
    archive<field_measurer> fields;
    detail::call_hook(const_cast<T&>(value), fields);
    return fields.visit.total;
  } else if constexpr (encoding_of<T>() == encoding::tuple) {
    return std::apply([](const auto&... part) { return (std::size_t{0} + ... + detail::heap_bytes<Hooks>(part)); },
                      value);
  } else if constexpr (encoding_of<T>() == encoding::optional) {
    return value ? detail::heap_bytes<Hooks>(*value) : 0;
  } else if constexpr (encoding_of<T>() == encoding::variant) {
    return std::visit([](const auto& held) { return detail::heap_bytes<Hooks>(held); }, value);
  } else if constexpr (encoding_of<T>() == encoding::container) {
    return container_heap_bytes<Hooks>(value);
  } else if constexpr (encoding_of<T>() == encoding::path) {
    return 8 * detail::heap_bytes(value.native());  // It keeps each component too.
  } else {
    return sizeof(T);  // It does not show what it owns.
  }
}

}  // namespace numastream::detail
