#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "memory/file_stamp.hpp"
#include "numastream/detail/schedule/supervision.hpp"
#include "numastream/file_error.hpp"

namespace numastream::detail {

using byte_span = std::span<const std::byte>;

/// Throws a `file_error` whose cause is `action` and the text of `errno`.
[[noreturn]] void throw_system_error(const std::string& path, std::optional<std::uint64_t> offset,
                                     std::string_view action);

inline bool names_standard_input(std::string_view path) { return path == "-" || path == "/dev/stdin"; }

/// An open descriptor, and the name by which errors call it. Calls resume after signals and partial transfers.
class file {
 public:
  /// What O_DIRECT demands of addresses, offsets and sizes.
  static constexpr std::size_t direct_alignment = 4096;

  /// Takes over the result of a call such as `open`, and throws if that failed.
  file(int descriptor, std::string_view path);

  /// Opens anything readable but a directory. `-` is standard input.
  static file open_stream(const std::string& path);

  /// Opens a regular file, to be read at any offset.
  static file open_regular(const std::string& path);

  [[nodiscard]] int descriptor() const noexcept { return descriptor_.number; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] struct stat status() const;
  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

  /// A name for this very file, even if it has been renamed or unlinked.
  [[nodiscard]] std::string descriptor_path() const;

  /// From now on, offsets, sizes and addresses of reads must be multiples of `io_buffer::alignment`.
  void bypass_page_cache() const;

  /// From now on, `read_at` and `read_next` throw if the file is no longer as the stamp has it.
  void watch(const file_stamp& stamp) noexcept { stamp_ = stamp; }

  /// Reads until `needed` bytes of `into` are filled or the file ends, and returns how many are.
  std::size_t read_up_to(std::uint64_t offset, std::span<std::byte> into, std::size_t needed) const;

  /// Fills at least `needed` bytes of `into`. A file that ends sooner has been truncated, which is an error.
  void read_at(std::uint64_t offset, std::span<std::byte> into, std::size_t needed) const;
  void read_at(std::uint64_t offset, std::span<std::byte> into) const { read_at(offset, into, into.size()); }

  /// Reads what is there at the descriptor's own position, which errors call `offset`. Zero means the end.
  [[nodiscard]] std::size_t read_next(std::uint64_t offset, std::span<std::byte> into) const;

  /// Whether `read_next` would return at once, after waiting up to `milliseconds` for that.
  [[nodiscard]] bool readable_within(int milliseconds) const;

  void write_at(std::uint64_t offset, byte_span bytes) const { write(offset, bytes, true); }

  /// Writes at the descriptor's own position, which errors call `offset`.
  void write_next(std::uint64_t offset, byte_span bytes) const { write(offset, bytes, false); }

  /// Makes a write that waits, as for a full pipe, throw `cancelled` when the run is stopped.
  void give_up_on(stop_check stop) noexcept { stop_ = stop; }

  [[noreturn]] void fail(std::optional<std::uint64_t> offset, std::string_view cause) const;

 private:
  struct owned_descriptor {
    explicit owned_descriptor(int opened) noexcept : number(opened) {}
    owned_descriptor(owned_descriptor&& other) noexcept : number(std::exchange(other.number, -1)) {}
    owned_descriptor& operator=(owned_descriptor&& other) noexcept {
      std::swap(number, other.number);
      return *this;
    }
    ~owned_descriptor();

    int number;
  };

  void write(std::uint64_t offset, byte_span bytes, bool positioned) const;
  [[nodiscard]] bool should_retry(short event) const;

  owned_descriptor descriptor_;  // First, so that it is closed if the path cannot be copied.
  std::string path_;
  stop_check stop_;
  std::optional<file_stamp> stamp_;
};

}  // namespace numastream::detail
