// Each record is stood for by one word: its ordinal's distance from the least, and below that its index.
// The words are spread over about as many cells as there are words, which leaves each near its place.
#include "sort/cache_sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "numastream/detail/pipeline/vectorise.hpp"

namespace numastream::detail {
namespace {

using word = std::uint64_t;
using cell = std::uint16_t;

static_assert(std::endian::native == std::endian::little && sizeof(keyed_index) == sizeof(hwy::uint128_t));

constexpr std::size_t reach = 6;
constexpr std::size_t batch = 256;
constexpr std::size_t lag = 2 * reach;

const hwy::Sorter& vqsort() {
  thread_local const hwy::Sorter sorter;
  return sorter;
}

unsigned bits_of(word value) { return static_cast<unsigned>(std::bit_width(value)); }

void sort_unless_sorted(word* first, word* last) {
  if (!std::is_sorted(first, last)) sort_here({first, last});
}

/// Sorts words that are at most `reach` from their places, by counting the neighbours that each must pass. That takes
/// no branch. The result starts `lag` words earlier, where it overwrites nothing that is still to be read.
word* finish_sorting(word* words, std::size_t count) {
  std::fill_n(words - reach, reach, 0);
  std::fill_n(words + count, reach, std::numeric_limits<std::int64_t>::max());
  word* const sorted = words - lag;
  const auto loop = [=](std::size_t start, std::size_t end) NUMASTREAM_INLINE {
    std::array<std::int64_t, batch> moves;
    for (; start < end; start += batch) {
      const auto* const some = reinterpret_cast<const std::int64_t*>(words + start);
      const auto size = static_cast<std::ptrdiff_t>(std::min(batch, end - start));
      for (std::ptrdiff_t i = 0; i < size; ++i) {
        std::int64_t move = i;
#pragma GCC unroll 8
        for (std::ptrdiff_t step = 1; step <= std::ptrdiff_t{reach}; ++step) {
          move += -std::int64_t{some[i - step] > some[i]} - -std::int64_t{some[i] > some[i + step]};
        }
        moves.data()[i] = move;
      }
#pragma GCC unroll 4
      for (std::ptrdiff_t i = 0; i < size; ++i) (sorted + start)[moves.data()[i]] = static_cast<word>(some[i]);
    }
    return true;
  };
  call_vectorised<word>(loop, 0, count);
  return sorted;
}

/// Turns the count of each cell into its start, and lists the cells that are too full for `finish_sorting`.
void accumulate(std::span<cell> cells, std::vector<std::size_t>& crowded) {
  constexpr word ones = 0x0001'0001'0001'0001;
  static_assert(std::has_single_bit(reach + 2));
  word total = 0;
  // Four cells at a time: no sum overflows its cell, so a product gives their running sums.
  for (std::size_t i = 0; i < cells.size(); i += 4) {
    word counts = 0;
    std::memcpy(&counts, &cells[i], sizeof counts);
    if ((counts & ~((reach + 1) * ones)) != 0) [[unlikely]] {
      for (std::size_t each = i; each < i + 4; ++each) {
        if (cells[each] > reach + 1) crowded.push_back(each);
      }
    }
    const word sums = counts * ones;
    const word starts = (sums << 16U) + (total * ones);
    std::memcpy(&cells[i], &starts, sizeof starts);
    total += sums >> 48U;
  }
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
  const auto loop = [=](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
    word differences = 0;  // The top bit is set by one that is less than `apart`.
    for (; lo < hi; ++lo) differences |= (words[lo] ^ words[lo + 1]) - apart;
    return differences >= top_bit;
  };
  const bool tied = call_vectorised<word>(loop, 0, count - 1);
  for (std::size_t last = 1; tied && last < count; ++last) {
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

std::pair<word, word> bounds_of(const word* ordinals, std::size_t count) {
  std::pair<word, word> bounds;
  const auto loop = [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
    word least = ordinals[lo];
    word greatest = ordinals[lo];
    for (; lo < hi; ++lo) {
      least = ordinals[lo] < least ? ordinals[lo] : least;
      greatest = ordinals[lo] > greatest ? ordinals[lo] : greatest;
    }
    bounds = {least, greatest};
    return true;
  };
  call_vectorised<word>(loop, 0, count);
  return bounds;
}

void sort_here(std::span<std::uint64_t> keys) { vqsort()(keys.data(), keys.size(), hwy::SortAscending()); }

void sort_here(std::span<keyed_index> keys) {
  vqsort()(reinterpret_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

std::size_t cache_sorter::most_records(std::size_t record_size) noexcept {
  return std::min<std::size_t>(std::numeric_limits<cell>::max(), (std::size_t{2} << 20U) / record_size);
}

void cache_sorter::sort(std::byte* records, std::size_t count, const record_type& type) {
  if (count < 2) return;
  const unsigned index_bits = bits_of(count - 1);
  const unsigned cell_bits = std::max(index_bits, 2U);
  const std::size_t cell_count = std::size_t{1} << cell_bits;
  // The copy of the records takes the place of the ordinals.
  const std::size_t ordinal_words = ((count * std::max(type.size, sizeof(word))) + sizeof(word) - 1) / sizeof(word);
  buffer_.resize(((ordinal_words + lag + count + reach) * sizeof(word)) + (cell_count * sizeof(cell)));
  auto* const ordinals = reinterpret_cast<word*>(buffer_.data());
  word* words = ordinals + ordinal_words + lag;
  auto* const cells = reinterpret_cast<cell*>(words + count + reach);

  type.ordinals_of(records, count, ordinals);
  if (std::is_sorted(ordinals, ordinals + count)) return;
  const auto [least, greatest] = bounds_of(ordinals, count);
  const unsigned bits = bits_of(greatest - least);
  const packing form{least, std::max(bits + index_bits, 63U) - 63, index_bits};
  const unsigned shift = std::max(bits, cell_bits) - cell_bits;
  const std::span<cell> used(cells, (((greatest - least) >> shift) + 4) / 4 * 4);

  std::ranges::fill(used, 0);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) ++cells[(ordinals[i] - least) >> shift];
  crowded_.clear();
  accumulate(used, crowded_);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) words[cells[(ordinals[i] - least) >> shift]++] = form.pack(ordinals[i], i);
  if (shift > 0) {
    for (const std::size_t i : crowded_) sort_unless_sorted(words + (i == 0 ? 0 : cells[i - 1]), words + cells[i]);
    words = finish_sorting(words, count);
  }
  if (form.dropped_bits > 0) break_ties(words, count, ordinals, form);

  std::memcpy(buffer_.data(), records, count * type.size);
  with_record_size(type.size, [=, copy = buffer_.data()](auto size) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(records + (i * size), copy + (form.index_of(words[i]) * size), size);
    }
  });
}

}  // namespace numastream::detail
