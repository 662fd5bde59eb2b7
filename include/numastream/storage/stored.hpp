#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "numastream/pipeline/stream_access.hpp"
#include "numastream/storage/record_description.hpp"
#include "numastream/storage/record_store.hpp"
#include "numastream/storage/storable.hpp"

namespace numastream {
namespace detail {

template <storable T>
struct stored_source : source {
  using output = element<const T&>;

  extent open(const run& owner) {
    scan = records.scan(owner);
    return scan->positions();
  }

  [[nodiscard]] home home_of(std::size_t position) const { return scan->home_of(position); }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    while (lo < hi) {
      const std::span<const std::byte> bytes = scan->read(at, lo, hi);
      const auto* const items = reinterpret_cast<const T*>(bytes.data());
      const std::size_t count = bytes.size() / sizeof(T);
      for (std::size_t i = 0; i < count; ++i) {
        if (!sink(items[i])) return false;
      }
      lo += count;
    }
    return true;
  }

  record_store records;
  std::shared_ptr<record_scan> scan{};
};

}  // namespace detail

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
