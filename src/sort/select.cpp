#include <algorithm>
#include <array>
#include <bit>

#include "numastream/detail/sort/top.hpp"
#include "sort/cache_sort.hpp"

namespace numastream::detail {

// Each round counts the ordinals by their leading bits, and goes on with those that share the wanted one's.
cut_off select_ordinal(std::span<std::uint64_t> ordinals, std::size_t count) {
  for (;;) {
    const auto [least, greatest] = bounds_of(ordinals.data(), ordinals.size());
    if (least == greatest) return {.ordinal = least, .ties = count};
    if (count == ordinals.size()) {
      return {.ordinal = greatest, .ties = static_cast<std::size_t>(std::ranges::count(ordinals, greatest))};
    }
    constexpr unsigned cell_bits = 6;
    const unsigned shift = std::max(static_cast<unsigned>(std::bit_width(greatest - least)), cell_bits) - cell_bits;
    std::array<std::size_t, 1U << cell_bits> cells{};
    for (const std::uint64_t ordinal : ordinals) ++cells[(ordinal - least) >> shift];
    std::size_t wanted = 0;
    for (; count > cells[wanted]; ++wanted) count -= cells[wanted];
    std::size_t size = 0;
    for (const std::uint64_t ordinal : ordinals) {
      ordinals[size] = ordinal;
      size += (ordinal - least) >> shift == wanted ? 1 : 0;
    }
    ordinals = ordinals.first(size);
  }
}

}  // namespace numastream::detail
