#pragma once

#include "numastream/detail/files/record_description.hpp"
#include "numastream/detail/files/write.hpp"
#include "numastream/detail/terminals/perform.hpp"
#include "numastream/file_options.hpp"

namespace numastream {

/// The terminals that write files, in encounter order and bounded memory. `stream` inherits them.
/// The file at `path` is replaced when the new one is whole and on disk. Until then, and after any failure, it stays.
/// Across ranks there is one file, at rank 0's path.
template <class Stream>
class file_terminals {
 public:
  /// Writes the format that `stored<T>::open` reads, which has the element type and checksums.
  void write_stored(const file_path& path, write_options options = {}) {
    write_binary([&](detail::element_type type, const detail::run& owner) {
      return detail::file_writer::stored(path, type, detail::record_description<typename Stream::value_type>(), options,
                                         owner);
    });
  }

  /// Writes the elements' bytes and nothing else. `-` is standard output.
  void write_raw(const file_path& path, write_raw_options options = {}) {
    write_binary([&](detail::element_type type, const detail::run& owner) {
      return detail::file_writer::raw(path, type, options, owner);
    });
  }

  /// Writes a NumPy array: of one axis for numbers, and of two for `std::array`s of them.
  void write_npy(const file_path& path) {
    static_assert(detail::check_npy<typename Stream::value_type>());
    write_binary([&](detail::element_type type, const detail::run& owner) {
      return detail::file_writer::npy(path, type, owner);
    });
  }

  /// Writes each string or number, and a line feed. `-` is standard output, and `.gz` and `.zst` are compressed.
  void write_lines(const file_path& path) {
    if constexpr (detail::check_text<typename Stream::value_type>()) {
      detail::perform(self(), [&](auto& node, const detail::run& owner) {
        detail::write_text(node, owner, *detail::file_writer::text(path, owner));
      });
    }
  }

 private:
  Stream& self() noexcept { return static_cast<Stream&>(*this); }

  void write_binary(detail::function_ref<detail::file_writer::owned(detail::element_type, const detail::run&)> create) {
    using value = typename Stream::value_type;
    if constexpr (detail::check_storable<value>()) {
      detail::perform(self(), [&](auto& node, const detail::run& owner) {
        detail::write_records(node, owner, *create(detail::element_type_of<value>, owner));
      });
    }
  }
};

}  // namespace numastream
