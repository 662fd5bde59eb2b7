#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "numastream/detail/files/element_type.hpp"
#include "numastream/detail/schedule/run.hpp"
#include "numastream/file_options.hpp"

namespace numastream::detail {

/// One run's access to a `record_store`.
class record_scan {
 public:
  virtual ~record_scan() = default;

  [[nodiscard]] virtual extent positions() const = 0;
  virtual home home_of(std::size_t position) = 0;

  /// The bytes of the first few elements of `[lo, hi)`, and at least of one. They last until this worker's next call.
  virtual std::span<const std::byte> read(const block& at, std::size_t lo, std::size_t hi) = 0;
};

struct record_file;

/// The type-erased body of `stored<T>`: an open file of records, which may have been loaded into memory.
class record_store {
 public:
  /// Without a type, the elements are whatever the file says they are.
  static record_store open(const file_path& path, std::optional<element_type> type, open_options options,
                           std::string_view description = {});
  static record_store open_npy(const file_path& path, std::optional<element_type> type, npy_options options);
  static record_store open_raw(const file_path& path, element_type type, raw_options options);

  [[nodiscard]] element_type type() const noexcept;
  [[nodiscard]] std::string_view description() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t stored_bytes() const noexcept;
  [[nodiscard]] record_store load(const executor& workers, std::optional<placement> where) const;

  /// The store must outlive the scan.
  [[nodiscard]] std::shared_ptr<record_scan> scan(const run& owner) const;

 private:
  explicit record_store(record_file&& opened);

  std::shared_ptr<const record_file> file_;
  std::shared_ptr<const placed_memory> image_;  // After `load`: a copy of the file without its header.
};

}  // namespace numastream::detail
