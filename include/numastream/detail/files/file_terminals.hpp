#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "numastream/detail/files/record_description.hpp"
#include "numastream/detail/files/write.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/storable.hpp"

namespace numastream::detail {

template <class T>
consteval bool check_storable() {
  static_assert(storable<T>,
                "numastream: binary files hold trivially copyable records without pointers or views. Map the elements "
                "to such a struct (std::array<char, N> for a string), or use write_lines");
  return storable<T>;
}

template <class T>
consteval bool check_npy() {
  static_assert(element_type_of<T>.kind != element_kind::record,
                "numastream: .npy holds numbers, or std::array of them. Use write_stored for other records");
  return true;
}

template <class T>
consteval bool check_text() {
  constexpr bool is_text = std::is_arithmetic_v<T> || std::convertible_to<const T&, std::string_view>;
  static_assert(is_text, "numastream: write_lines takes strings and numbers. Map the elements to std::string");
  return is_text;
}

/// The terminals that write files, in encounter order and bounded memory. `stream` inherits them.
/// The file at `path` is replaced when the new one is whole and on disk. Until then, and after any failure, it stays.
template <class Stream>
class file_terminals {
 public:
  /// Writes the format that `stored<T>::open` reads, which has the element type and checksums.
  void write_stored(const file_path& path, write_options options = {}) {
    write_binary([&](element_type type, const run& owner) {
      return file_writer::stored(path, type, record_description<typename Stream::value_type>(), options, owner);
    });
  }

  /// Writes the elements' bytes and nothing else. `-` is standard output.
  void write_raw(const file_path& path, write_raw_options options = {}) {
    write_binary([&](element_type type, const run& owner) { return file_writer::raw(path, type, options, owner); });
  }

  /// Writes a NumPy array: of one axis for numbers, and of two for `std::array`s of them.
  void write_npy(const file_path& path) {
    static_assert(check_npy<typename Stream::value_type>());
    write_binary([&](element_type type, const run& owner) { return file_writer::npy(path, type, owner); });
  }

  /// Writes each string or number, and a line feed. `-` is standard output, and `.gz` and `.zst` are compressed.
  void write_lines(const file_path& path) {
    if constexpr (check_text<typename Stream::value_type>()) {
      const run owner(stream_access::settings(self()).get());
      write_text(stream_access::use(self()), owner, *file_writer::text(path, owner));
    }
  }

 private:
  Stream& self() noexcept { return static_cast<Stream&>(*this); }

  void write_binary(function_ref<file_writer::owned(element_type, const run&)> create) {
    using value = typename Stream::value_type;
    if constexpr (check_storable<value>()) {
      const run owner(stream_access::settings(self()).get());
      write_records(stream_access::use(self()), owner, *create(element_type_of<value>, owner));
    }
  }
};

}  // namespace numastream::detail
