#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/keys/key_index.hpp"

namespace numastream::detail {

/// A `key_index` for each partition of a map, built when it is first needed, since most maps are only iterated over.
/// Any number of threads may find and build at once. Copies start empty.
class lazy_indexes {
 public:
  lazy_indexes() noexcept = default;
  lazy_indexes(const lazy_indexes& /*other*/) noexcept {}
  lazy_indexes(lazy_indexes&& other) noexcept : parts_(other.parts_.exchange(nullptr)) {}
  lazy_indexes& operator=(lazy_indexes other) noexcept {
    other.parts_ = parts_.exchange(other.parts_);
    return *this;
  }
  ~lazy_indexes();

  /// Null if it has not been built.
  [[nodiscard]] const key_index* find(std::size_t part) const noexcept {
    const indexes* const all = parts_.load(std::memory_order_acquire);
    return all == nullptr ? nullptr : (*all)[part].load(std::memory_order_acquire);
  }

  /// Indexes the `keys` of one of `parts` partitions.
  const key_index& build(std::size_t part, std::size_t parts, std::size_t keys,
                         function_ref<std::uint64_t(std::size_t)> hash_at) const;

 private:
  using indexes = std::vector<std::atomic<key_index*>>;

  mutable std::atomic<indexes*> parts_ = nullptr;
};

}  // namespace numastream::detail
