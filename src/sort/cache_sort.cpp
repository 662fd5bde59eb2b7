// Each record is stood for by one word: its ordinal's distance from the least, and below that its index.
// The words are spread over about as many cells as there are words, which leaves an insertion sort little to do.
#include "sort/cache_sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace numastream::detail {
namespace {

using word = std::uint64_t;
using cell = std::uint16_t;

static_assert(std::endian::native == std::endian::little && sizeof(ranked) == sizeof(hwy::uint128_t));

constexpr std::size_t crowded = 24;

const hwy::Sorter& vqsort() {
  thread_local const hwy::Sorter sorter;
  return sorter;
}

unsigned bits_of(word value) { return static_cast<unsigned>(std::bit_width(value)); }

void sort_unless_sorted(word* first, word* last) {
  if (!std::is_sorted(first, last)) sort_here({first, last});
}

/// An insertion sort with the three greatest words so far in registers, so that only a longer move takes a branch.
void settle(word* words, std::size_t count) {
  word low = 0;
  word middle = 0;
  word high = 0;
  word before = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const word next = words[i];
    const word leaving = std::min(low, next);
    low = std::max(low, std::min(middle, next));
    middle = std::max(middle, std::min(high, next));
    high = std::max(high, next);
    word* place = words + i - 3;
    if (leaving < before) [[unlikely]] {
      for (; leaving < place[-1]; --place) *place = place[-1];
    }
    *place = leaving;
    before = std::max(before, leaving);
  }
  word* const end = words + count;
  end[-3] = low;
  end[-2] = middle;
  end[-1] = high;
}

/// How many words `settle` uses before the first.
constexpr std::size_t settle_margin = 3;

/// Turns the count of each cell into its start. Returns the greatest count.
std::size_t accumulate(std::span<cell> cells) {
  constexpr word ones = 0x0001'0001'0001'0001;
  word total = 0;
  word seen = 0;
  // Four cells at a time: no sum overflows its cell, so a product gives their running sums.
  for (std::size_t i = 0; i < cells.size(); i += 4) {
    word counts = 0;
    std::memcpy(&counts, &cells[i], sizeof counts);
    const word sums = counts * ones;
    const word starts = (sums << 16U) + (total * ones);
    std::memcpy(&cells[i], &starts, sizeof starts);
    total += sums >> 48U;
    seen |= counts;
  }
  return (seen | seen >> 16U | seen >> 32U | seen >> 48U) & 0xffffU;
}

struct packing {
  word least;
  unsigned dropped_bits;
  unsigned index_bits;

  [[nodiscard]] word index_of(word packed) const { return packed & ((word{1} << index_bits) - 1); }
  [[nodiscard]] word pack(word ordinal, std::size_t index) const {
    return (ordinal - least) >> dropped_bits << index_bits | index;
  }
};

/// Where the low bits of ordinals had to make room for the index, words that tie are sorted again by those.
void break_ties(word* words, std::size_t count, const word* ordinals, const packing form) {
  const word low_bits = (word{1} << form.dropped_bits) - 1;
  const word apart = word{1} << form.index_bits;
  for (std::size_t last = 1; last < count; ++last) {
    if ((words[last] ^ words[last - 1]) >= apart) continue;
    const std::size_t first = last - 1;
    while (last < count && (words[last] ^ words[first]) < apart) ++last;
    for (std::size_t i = first; i < last; ++i) {
      const word index = form.index_of(words[i]);
      words[i] = ((ordinals[index] - form.least) & low_bits) << form.index_bits | index;
    }
    sort_unless_sorted(words + first, words + last);
  }
}

}  // namespace

void sort_here(std::span<std::uint64_t> keys) { vqsort()(keys.data(), keys.size(), hwy::SortAscending()); }

void sort_here(std::span<ranked> keys) {
  vqsort()(reinterpret_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

std::size_t cache_sorter::most_records(std::size_t record_size) noexcept {
  return std::min<std::size_t>(std::numeric_limits<cell>::max(), (std::size_t{2} << 20U) / record_size);
}

void cache_sorter::sort(std::byte* records, std::size_t count, const record_type& type) {
  if (count < 2) return;
  const unsigned index_bits = bits_of(count - 1);
  const unsigned cell_bits = std::max(index_bits + 1, 2U);
  const std::size_t cell_count = std::size_t{1} << cell_bits;
  // The copy of the records takes the place of the ordinals.
  const std::size_t ordinal_words = ((count * std::max(type.size, sizeof(word))) + sizeof(word) - 1) / sizeof(word);
  buffer_.resize(((ordinal_words + settle_margin + count) * sizeof(word)) + (cell_count * sizeof(cell)));
  auto* const ordinals = reinterpret_cast<word*>(buffer_.data());
  word* const words = ordinals + ordinal_words + settle_margin;
  auto* const cells = reinterpret_cast<cell*>(words + count);

  type.ordinals_of(records, count, ordinals);
  if (std::is_sorted(ordinals, ordinals + count)) return;
  word least = ordinals[0];
  word greatest = ordinals[0];
  for (std::size_t i = 0; i < count; ++i) {
    least = std::min(least, ordinals[i]);
    greatest = std::max(greatest, ordinals[i]);
  }
  const unsigned bits = bits_of(greatest - least);
  const packing form{least, std::max(bits + index_bits, 64U) - 64, index_bits};
  const unsigned shift = std::max(bits, cell_bits) - cell_bits;
  const std::span<cell> used(cells, (((greatest - least) >> shift) + 4) / 4 * 4);

  std::ranges::fill(used, 0);
  for (std::size_t i = 0; i < count; ++i) ++cells[(ordinals[i] - least) >> shift];
  const bool may_be_crowded = accumulate(used) > crowded;
  for (std::size_t i = 0; i < count; ++i) words[cells[(ordinals[i] - least) >> shift]++] = form.pack(ordinals[i], i);
  if (shift > 0) {
    for (std::size_t i = 0, start = 0; may_be_crowded && i < used.size(); start = cells[i++]) {
      if (cells[i] - start > crowded) sort_unless_sorted(words + start, words + cells[i]);
    }
    settle(words, count);
  }
  if (form.dropped_bits > 0) break_ties(words, count, ordinals, form);

  std::memcpy(buffer_.data(), records, count * type.size);
  with_record_size(type.size, [=, copy = buffer_.data()](auto size) {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(records + (i * size), copy + (form.index_of(words[i]) * size), size);
    }
  });
}

}  // namespace numastream::detail
