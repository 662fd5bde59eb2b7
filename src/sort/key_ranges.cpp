#include "sort/key_ranges.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "sort/text_ordinal.hpp"

namespace numastream::detail {
namespace {

constexpr std::uint64_t greatest = std::numeric_limits<std::uint64_t>::max();
constexpr std::size_t batch = 256;
constexpr std::size_t side_by_side = 8;

/// For each of a few ordinals, the number of `sorted` ones below it. The searches take no branch, and their loads
/// overlap. The size of `sorted` is a power of two, and its last is never below.
std::array<std::size_t, side_by_side> count_below(std::span<const std::uint64_t> sorted,
                                                  const std::uint64_t* ordinals) {
  std::array<std::size_t, side_by_side> below{};
  const std::uint64_t* const first = sorted.data();
  for (std::size_t step = sorted.size() / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side_by_side; ++i) {
      below[i] += step & -std::size_t{first[below[i] + step - 1] < ordinals[i]};
    }
  }
  return below;
}

}  // namespace

key_ranges::key_ranges(const sample& from, std::size_t count, const codec& type, const sort_rules& rules)
    : type_(type), rules_(rules), ordinals_(std::bit_ceil(count), greatest) {
  const std::span<const positioned_item> sorted = from.items();
  for (std::size_t range = 1; range < count && !sorted.empty(); ++range) {
    splitters_.push_back(sorted[range * sorted.size() / count]);
  }
  if (rules.key_kind == sort_key_kind::text && !splitters_.empty()) {
    std::string scratch;
    prefix_ = rules.text_of(splitters_.front().item, scratch);
    const std::string_view last = rules.text_of(splitters_.back().item, scratch);
    prefix_.erase(std::ranges::mismatch(prefix_, last).in1, prefix_.end());
  }
  for (std::size_t i = 0; i < splitters_.size(); ++i) {
    ordinals_of({.data = const_cast<void*>(splitters_[i].item), .size = 1}, &ordinals_[i]);
  }
}

void key_ranges::ordinals_of(item_span items, std::uint64_t* ordinals) const {
  if (rules_.key_kind == sort_key_kind::number) return rules_.ordinals_of(items.data, items.size, ordinals);
  if (rules_.key_kind == sort_key_kind::other) return static_cast<void>(std::fill_n(ordinals, items.size, 0));
  std::string scratch;
  for (std::size_t i = 0; i < items.size; ++i) {
    const std::string_view text = rules_.text_of(items.at(i, type_), scratch);
    const int side = text.compare(0, prefix_.size(), prefix_);
    const std::uint64_t ordinal = side == 0 ? text_ordinal(text.substr(prefix_.size())) : (side < 0 ? 0 : greatest);
    ordinals[i] = ordinal ^ ordinal_mask<unsigned>(rules_.order);
  }
}

void key_ranges::classify(item_span items, std::size_t first_position, std::uint16_t* ranges) const {
  std::array<std::uint64_t, batch> ordinals{};
  for (std::size_t start = 0; start < items.size; start += batch) {
    const std::size_t size = std::min(batch, items.size - start);
    ordinals_of(items.between(start, start + size, type_), ordinals.data());
    for (std::size_t lo = 0; lo < size; lo += side_by_side) {
      const std::array<std::size_t, side_by_side> below = count_below(ordinals_, &ordinals[lo]);
      for (std::size_t i = lo; i < std::min(lo + side_by_side, size); ++i) {
        std::size_t range = below[i - lo];
        if (ordinals_[range] == ordinals[i]) [[unlikely]] {
          range = break_tie({items.at(start + i, type_), first_position + start + i}, range);
        }
        ranges[start + i] = static_cast<std::uint16_t>(range);
      }
    }
  }
}

std::size_t key_ranges::break_tie(positioned_item item, std::size_t first_tied) const {
  const std::uint64_t ordinal = ordinals_[first_tied];
  // By hand, since a comparator that is no strict weak order would break the precondition of std::partition_point.
  std::size_t lo = first_tied;
  for (std::size_t hi = splitters_.size(); lo < hi;) {
    const std::size_t middle = lo + ((hi - lo) / 2);
    if (ordinals_[middle] != ordinal || comes_before(item, splitters_[middle], rules_)) {
      hi = middle;
    } else {
      lo = middle + 1;
    }
  }
  return lo;
}

}  // namespace numastream::detail
