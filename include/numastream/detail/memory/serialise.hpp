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

#include "numastream/detail/memory/bytes.hpp"
#include "numastream/detail/memory/heap_bytes.hpp"
#include "numastream/detail/memory/own_views.hpp"
#include "numastream/detail/memory/spillable.hpp"

// Values to bytes and back. The bytes are read by the program that wrote them, and are no file format.
namespace numastream::detail {

[[noreturn]] void throw_cannot_spill(std::string_view type, std::string_view stage, std::size_t budget);
[[noreturn]] void throw_cannot_write_field(std::string_view type);
[[noreturn]] void throw_points_into_itself(std::string_view type);

/// Throws the `error` for a stage that has outgrown its budget with a `T` that is not `spillable`.
template <class T>
[[noreturn]] void refuse_to_spill(std::string_view stage, std::size_t budget) {
  throw_cannot_spill(type_name<T>(), stage, budget);
}

template <spillable T>
void encode(bytes& out, const T& value);
/// Reads a value, and drops its bytes from `in`.
template <spillable T>
T take(std::span<const std::byte>& in);

/// Appends a value.
template <spillable T>
void put(bytes& out, const T& value) {
  if (detail::points_into_itself(value)) throw_points_into_itself(type_name<T>());
  detail::encode(out, value);
}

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

/// Finds the fields that a `serialize` function leaves out, from the bytes of its object that it does not name.
class named_bytes {
 public:
  /// `marks` has a zero for each byte of the object.
  named_bytes(const void* object, std::span<std::uint8_t> marks) noexcept
      : object_(static_cast<const std::byte*>(object)), marks_(marks) {}

  void add(const void* field, std::size_t size, std::size_t alignment) noexcept;

  /// Appends the gaps that are too small for a pointer, which may be padding or numbers. Throws `error` for a larger
  /// one.
  void put_gaps(bytes& out, std::size_t object_alignment, std::string_view type) const;
  static void take_gaps(std::span<const std::byte>& in, void* object);

  /// Makes `put_gaps` append none.
  void trust() noexcept { trusted_ = true; }

 private:
  const std::byte* object_;
  std::span<std::uint8_t> marks_;  // For a named byte, the bit width of its field's alignment.
  bool trusted_ = false;
};

template <class T>
void encode_by_hook(bytes& out, const T& value);

struct field_writer {
  template <class Field>
  void operator()(const Field& field) const {
    named.add(std::addressof(field), sizeof field, alignof(Field));
    if constexpr (spillable<Field>) {
      detail::encode(out, field);
    } else if constexpr (hooked<Field>) {
      detail::encode_by_hook(out, field);
    } else {
      throw_cannot_write_field(type_name<Field>());
    }
  }
  void memory(const void* data, std::size_t size) const {
    named.add(data, size, 1);
    out.append(data, size);
  }

  bytes& out;
  named_bytes& named;
};

template <class T>
void encode_by_hook(bytes& out, const T& value) {
  std::array<std::uint8_t, sizeof(T)> marks{};
  named_bytes named(std::addressof(value), marks);
  if constexpr (std::is_polymorphic_v<T>) named.add(std::addressof(value), sizeof(void*), alignof(void*));
  if constexpr (partial_serialize<T>) named.trust();
  archive<field_writer> fields{{out, named}};
  detail::call_hook(const_cast<T&>(value), fields);
  named.put_gaps(out, alignof(T), type_name<T>());
}

/// Reads into an object that exists already.
struct field_reader {
  template <class Qualified>
  void operator()(Qualified& qualified) const {
    using Field = std::remove_const_t<Qualified>;
    auto& field = const_cast<Field&>(qualified);
    constexpr encoding rule = spillable<Field> ? encoding_of<Field>() : encoding::none;
    if constexpr (rule == encoding::raw && std::is_empty_v<Field>) {
      static_cast<void>(detail::take<Field>(in));  // It may share its byte with another field.
    } else if constexpr (rule == encoding::raw) {
      consume(in, std::addressof(field), sizeof field);
    } else if constexpr (rule == encoding::array || (rule == encoding::fields && has_addressable_fields<Field>)) {
      detail::for_each_part(field, *this);
    } else if constexpr (rule != encoding::none && rule != encoding::hook) {
      replace(field, detail::take<Field>(in));
    } else if constexpr (hooked<Field>) {
      archive<field_reader, true> fields{*this};
      detail::call_hook(field, fields);
      named_bytes::take_gaps(in, std::addressof(field));
    }
  }
  void memory(void* data, std::size_t size) const { consume(in, data, size); }

  template <class Field>
  static void replace(Field& field, std::type_identity_t<Field>&& taken) {
    if constexpr (!std::is_nothrow_move_constructible_v<Field> && std::is_move_assignable_v<Field>) {
      field = std::move(taken);
    } else {
      // Not by assignment, which a container declares even when its elements have none.
      [&]() noexcept {
        std::destroy_at(std::addressof(field));
        std::construct_at(std::addressof(field), std::move(taken));
      }();
    }
  }

  std::span<const std::byte>& in;
};

template <spillable T>
void encode(bytes& out, const T& value) {
  constexpr encoding rule = encoding_of<T>();
  if constexpr (rule == encoding::raw) {
    out.append(std::addressof(value), sizeof(T));
  } else if constexpr (rule == encoding::hook) {
    detail::encode_by_hook(out, value);
  } else {
    if constexpr (rule == encoding::choice) put_size(out, detail::index_of_choice(value));
    if constexpr (rule == encoding::container) {
      put_size(out, static_cast<std::size_t>(std::ranges::distance(value)));
      if constexpr (requires { value.bucket_count(); }) put_size(out, value.bucket_count());
    }
    if constexpr (rule == encoding::container && flat_container<T>) {
      out.append(value.data(), value.size() * sizeof(typename T::value_type));
    } else {
      detail::for_each_part(value, [&out](const auto& part) { detail::encode(out, part); });
    }
  }
}

template <class Choice, std::size_t Index, class Part, class... Later>
Choice take_choice(std::size_t index, std::span<const std::byte>& in, type_list<Part, Later...> /*parts*/) {
  if constexpr (sizeof...(Later) > 0) {
    if (index != Index) return take_choice<Choice, Index + 1>(index, in, type_list<Later...>());
  }
  auto held = detail::take<std::remove_cv_t<Part>>(in);
  if constexpr (is_a<Choice, std::variant>) {
    return Choice(std::in_place_index<Index>, std::move(held));
  } else if constexpr (Index == 0) {
    return Choice();
  } else {
    return Choice(std::in_place, std::move(held));
  }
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
  } else if constexpr (rule == encoding::hook || (rule == encoding::fields && has_array_field<T>)) {
    T value = [] {
      if constexpr (rule == encoding::hook) {
        return T();
      } else {
        return T{};  // A const field leaves a struct no default constructor.
      }
    }();
    field_reader{in}(value);
    return value;
  } else if constexpr (rule == encoding::tuple || rule == encoding::fields) {
    // Braces, because they are evaluated from left to right.
    return [&]<class... Parts>(type_list<Parts...>) {
      return T{detail::take<std::remove_cv_t<Parts>>(in)...};
    }(parts_of<T>());
  } else if constexpr (rule == encoding::array) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return T{(static_cast<void>(I), detail::take<std::remove_cv_t<typename T::value_type>>(in))...};
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (rule == encoding::choice) {
    return take_choice<T, 0>(take_size(in), in, parts_of<T>());
  } else if constexpr (rule == encoding::path) {
    return T(take<typename T::string_type>(in));
  } else if constexpr (std::same_as<T, std::string>) {
    return T(take_text(in));
  } else {
    return take_container<T>(in);
  }
}

}  // namespace numastream::detail
