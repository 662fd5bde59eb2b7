#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace numastream {

/// A file's name, from a string or a `std::filesystem::path`. It spares users the compile time of `<filesystem>`.
class file_path {
 public:
  template <std::convertible_to<std::string_view> Text>
  file_path(const Text& text) : text_(std::string_view(text)) {}

  template <class Path>
    requires requires(const Path& path) { std::string(path.native()); }
  file_path(const Path& path) : text_(path.native()) {}

  template <class DirectoryEntry>
    requires requires(const DirectoryEntry& entry) { std::string(entry.path().native()); }
  file_path(const DirectoryEntry& entry) : text_(entry.path().native()) {}

  [[nodiscard]] const std::string& string() const noexcept { return text_; }

 private:
  std::string text_;
};

/// Options of `stored<T>::open`.
struct open_options {
  bool verify = true;   ///< Check each block's checksum as it is read. The header and the index are always checked.
  bool direct = false;  ///< Read with `O_DIRECT`, past the page cache.
};

/// Options of `stored<T>::open_raw`.
struct raw_options {
  std::uint64_t offset = 0;  ///< Bytes to skip before the first record.
  std::endian byte_order = std::endian::native;
  bool direct = false;  ///< Read with `O_DIRECT`, past the page cache.
};

/// Options of `stored<T>::open_npy`.
struct npy_options {
  bool flatten = false;  ///< Accept any shape, and read its numbers in C order.
  bool direct = false;   ///< Read with `O_DIRECT`, past the page cache.
};

/// Options of `write_stored`.
struct write_options {
  bool compress = false;  ///< Pack numbers, and compress other records with zstd. Both are lossless.
};

/// Options of `write_raw`.
struct write_raw_options {
  std::endian byte_order = std::endian::native;
};

}  // namespace numastream
