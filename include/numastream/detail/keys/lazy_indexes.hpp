#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/keys/key_table.hpp"

namespace numastream::detail {

/// Finds keys in an array. Most maps are only iterated over, so an index is built when it is first needed, and for a
/// large array in hash order only for one partition of it. Any number of threads may use it at once. Copies start
/// empty.
class lazy_indexes {
 public:
  lazy_indexes() noexcept = default;
  lazy_indexes(const lazy_indexes& /*other*/) noexcept {}
  lazy_indexes(lazy_indexes&& other) noexcept : partitions_(other.partitions_.exchange(nullptr)) {}
  lazy_indexes& operator=(lazy_indexes other) noexcept {
    other.partitions_ = partitions_.exchange(other.partitions_);
    return *this;
  }
  ~lazy_indexes();

  /// The index of the partition that a key with this hash would be in, among `size` keys whose hashes are
  /// `hash_at(position)`.
  [[nodiscard]] const key_index& index_for(std::uint64_t hash, std::size_t size, bool in_hash_order,
                                           function_ref<std::uint64_t(std::size_t)> hash_at) const;

 private:
  using partitions = std::vector<std::atomic<key_index*>>;

  mutable std::atomic<partitions*> partitions_ = nullptr;
};

}  // namespace numastream::detail
