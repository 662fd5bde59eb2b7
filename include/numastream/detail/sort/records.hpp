#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "numastream/detail/memory/page.hpp"
#include "numastream/detail/schedule/run.hpp"
#include "numastream/placed_array.hpp"

// The part of sorting that needs no more of a type than its size, and so is compiled once.
namespace numastream::detail {

/// Beyond this it is faster to sort the addresses of records, and to move each once.
inline constexpr std::size_t largest_sorted_record = 128;

inline constexpr auto release_nothing = [] {};

/// What a sort takes its elements from.
struct sort_source {
  std::span<const item_span> spans;  ///< In encounter order.
  std::size_t size;
  function_ref<void()> release = release_nothing;  ///< Frees them early, for a sort that has moved them all.
};

struct record_type {
  std::size_t size;
  /// Writes the number by which each of `count` records sorts.
  function_ref<void(const void* records, std::size_t count, std::uint64_t* ordinals)> ordinals_of;
};

/// A stable parallel sort into a new array.
placed_memory sort_records(const sort_source& in, const record_type& type, std::size_t alignment, const run& owner);

/// Copies the records to `out`, in parallel.
void join_records(const sort_source& in, void* out, std::size_t record_size, const run& owner);

/// The address of each element.
placed_array<void*> addresses_of(const sort_source& in, std::size_t element_size, const run& owner);

}  // namespace numastream::detail
