#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "numastream/detail/files/record_description.hpp"
#include "numastream/detail/files/stored_source.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/executor.hpp"
#include "numastream/file_options.hpp"
#include "numastream/placement.hpp"
#include "numastream/storable.hpp"

namespace numastream {

/// A file of records that streams read on demand. Copies are cheap and share the open file.
/// Bad input throws `file_error`, when the file is opened or when a run reaches the fault.
template <storable T>
class stored {
 public:
  using value_type = T;

  /// Opens what `write_stored` wrote.
  [[nodiscard]] static stored open(const file_path& path, open_options options = {}) {
    return stored(
        detail::record_store::open(path, detail::element_type_of<T>, options, detail::record_description<T>()));
  }

  /// Opens a file that holds nothing but records, from `options.offset` on.
  [[nodiscard]] static stored open_raw(const file_path& path, raw_options options = {}) {
    return stored(detail::record_store::open_raw(path, detail::element_type_of<T>, options));
  }

  /// Opens a NumPy array. With more than one axis, `T` is a `std::array` of everything below the first.
  [[nodiscard]] static stored open_npy(const file_path& path, npy_options options = {}) {
    return stored(detail::record_store::open_npy(path, detail::element_type_of<T>, options));
  }

  [[nodiscard]] std::size_t size() const noexcept { return records_.size(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// What the blocks and their index take in the file, and so in memory after `load`.
  [[nodiscard]] std::size_t stored_bytes() const noexcept { return records_.stored_bytes(); }

  /// The same collection in node-placed memory, checked once and still packed.
  [[nodiscard]] stored load(const executor& workers = executor::standard(),
                            std::optional<placement> where = std::nullopt) const {
    return stored(records_.load(workers, where));
  }
  [[nodiscard]] stored load(placement where) const { return load(executor::standard(), where); }

  template <storable U>
  friend stream<detail::stored_source<U>> from(stored<U> collection);

 private:
  explicit stored(detail::record_store records) : records_(std::move(records)) {}

  detail::record_store records_;
};

/// An indexed stream of a stored collection's records. They point into a buffer that is reused.
template <storable U>
stream<detail::stored_source<U>> from(stored<U> collection) {
  return detail::stream_access::make(detail::stored_source<U>{{}, std::move(collection.records_)});
}

}  // namespace numastream
