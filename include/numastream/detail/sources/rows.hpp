#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "numastream/detail/sources/ranges.hpp"

namespace numastream::detail {

template <class Range>
struct rows_node : stage<indexed_range_node<Range>> {
  using cell = std::remove_reference_t<std::ranges::range_reference_t<Range>>;
  // Rows of an array that the stream owns die with it.
  using cells =
      std::conditional_t<std::ranges::borrowed_range<Range>, lasting, fleeting<std::vector<std::remove_const_t<cell>>>>;
  using output = element<std::span<cell>&&, cells>;

  extent open(const run& owner) { return {.size = this->upstream.open(owner).size / width}; }
  [[nodiscard]] home home_of(std::size_t row) const { return this->upstream.home_of(row * width); }
  void account(const block& at, std::size_t lo, std::size_t hi) { this->upstream.account(at, lo * width, hi * width); }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& /*at*/, std::size_t lo, std::size_t hi, Sink&& sink) const {
    for (cell* row = std::to_address(this->upstream.first) + (lo * width); lo < hi; ++lo, row += width) {
      if (!sink(std::span<cell>(row, width))) return false;
    }
    return true;
  }

  std::size_t width;
};

}  // namespace numastream::detail
