#include "sort/key_ranges.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "sort/text_ordinal.hpp"

namespace numastream::detail {
namespace {

constexpr std::uint64_t greatest = std::numeric_limits<std::uint64_t>::max();
constexpr std::size_t batch = 256;
constexpr std::size_t cells_per_range = 16;

}  // namespace

key_ranges::key_ranges(const sample& from, std::size_t count, const codec& type, const sort_rules& rules)
    : type_(type), rules_(rules), ordinals_(2 * count, greatest) {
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
  fill_cells();
}

void key_ranges::fill_cells() {
  const std::span<const std::uint64_t> own(ordinals_.data(), splitters_.size());
  if (!own.empty()) {
    const auto [least, most] = std::ranges::minmax(own);
    scale_ = {least, most, static_cast<unsigned>(std::bit_width(own.size() * cells_per_range))};
  }
  cells_.resize(scale_.cells());
  for (const std::uint64_t ordinal : own) ++cells_[scale_.cell_of(ordinal)];
  first_step_ = std::bit_floor(std::ranges::max(cells_));
  std::exclusive_scan(cells_.begin(), cells_.end(), cells_.begin(), std::uint16_t{0});
}

// The searches take no branch, and their loads overlap.
void key_ranges::count_splitters_below(std::span<const std::uint64_t> ordinals, std::uint16_t* counts) const {
  const std::uint64_t* const splitters = ordinals_.data();
  const std::uint16_t* const cells = cells_.data();
  const linear_scale scale = scale_;
  for (std::size_t i = 0; i < ordinals.size(); ++i) counts[i] = cells[scale.cell_of(ordinals[i])];
  for (std::size_t step = first_step_; step > 0; step /= 2) {
    for (std::size_t i = 0; i < ordinals.size(); ++i) {
      const std::size_t below = counts[i];
      counts[i] = static_cast<std::uint16_t>(below + (step & -std::size_t{splitters[below + step - 1] < ordinals[i]}));
    }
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
  std::array<std::uint64_t, batch> ordinals;
  for (std::size_t start = 0; start < items.size; start += batch, ranges += batch) {
    const std::size_t size = std::min(batch, items.size - start);
    ordinals_of(items.between(start, start + size, type_), ordinals.data());
    count_splitters_below({ordinals.data(), size}, ranges);
    for (std::size_t i = 0; i < size; ++i) {
      if (ordinals_[ranges[i]] != ordinals[i]) [[likely]]
        continue;
      const positioned_item item{items.at(start + i, type_), first_position + start + i};
      ranges[i] = static_cast<std::uint16_t>(break_tie(item, ranges[i]));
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
