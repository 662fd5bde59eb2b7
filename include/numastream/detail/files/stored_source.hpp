#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "numastream/detail/files/record_store.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/storable.hpp"

namespace numastream::detail {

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

}  // namespace numastream::detail
