#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/memory/bytes.hpp"
#include "numastream/detail/sort/ordinals.hpp"
#include "numastream/detail/sort/records.hpp"

namespace numastream::detail {

/// Calls `use(size)`, with a constant for the common sizes, so that copying a record takes no call.
template <class Use>
void with_record_size(std::size_t size, const Use& use) {
  const auto is_one_of = [&]<std::size_t... Sizes>(std::index_sequence<Sizes...>) {
    return ((size == Sizes && (use(std::integral_constant<std::size_t, Sizes>()), true)) || ...);
  };
  if (!is_one_of(std::index_sequence<1, 2, 4, 8, 12, 16, 24, 32, 64>())) use(size);
}

/// The least and the greatest of at least one ordinal.
std::pair<std::uint64_t, std::uint64_t> bounds_of(const std::uint64_t* ordinals, std::size_t count);

/// Sorts by comparing, on the calling thread.
void sort_here(std::span<std::uint64_t> keys);
void sort_here(std::span<keyed_index> keys);

/// One thread's stable sort of few enough records to stay in its cache. It keeps its buffers for the next call.
class cache_sorter {
 public:
  static std::size_t most_records(std::size_t record_size) noexcept;

  void sort(std::byte* records, std::size_t count, const record_type& type);

 private:
  bytes buffer_;
  std::vector<std::size_t> crowded_;
};

}  // namespace numastream::detail
