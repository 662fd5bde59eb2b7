#include "sort/classifier.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace numastream::detail {

classifier classifier::fitted_to(std::span<const std::uint64_t> sample, std::size_t wanted) {
  classifier linear(sample, wanted, std::nullopt);
  if (linear.fullest_cell_ <= 4 * sample.size() / wanted) return linear;
  // Counts, sizes and prices crowd near their least value.
  classifier logarithmic(sample, wanted, linear.scale_.least());
  return logarithmic.fullest_cell_ < linear.fullest_cell_ / 2 ? std::move(logarithmic) : std::move(linear);
}

classifier::classifier(std::span<const std::uint64_t> sample, std::size_t wanted, std::optional<std::uint64_t> origin)
    : origin_(origin) {
  std::vector<std::uint64_t> scaled(sample.begin(), sample.end());
  rescale(scaled);
  const auto [least, greatest] = std::ranges::minmax(scaled);
  const unsigned cell_bits = std::max(static_cast<unsigned>(std::bit_width(wanted - 1)) + 3, 11U);
  scale_ = {least, greatest, cell_bits};
  table_.resize(scale_.cells());
  for (const std::uint64_t ordinal : scaled) ++table_[scale_.cell_of(ordinal)];
  fullest_cell_ = std::ranges::max(table_);

  // A full cell gets a bucket to itself, so that a common key is set apart from its neighbours.
  const std::size_t full = sample.size() / wanted;
  std::size_t filled = 0;
  for (std::uint16_t& entry : table_) {
    if (filled + entry > full) {
      ++buckets_;
      filled = 0;
    }
    filled += std::exchange(entry, static_cast<std::uint16_t>(buckets_ - 1));
  }
}

void classifier::rescale(std::span<std::uint64_t> ordinals) const noexcept {
  if (!origin_) return;
  const std::uint64_t origin = *origin_;
  for (std::uint64_t& ordinal : ordinals) {
    const auto half_distance = static_cast<std::int64_t>((ordinal - std::min(ordinal, origin)) / 2);
    ordinal = std::bit_cast<std::uint64_t>(static_cast<double>(half_distance) + 1);
  }
}

}  // namespace numastream::detail
