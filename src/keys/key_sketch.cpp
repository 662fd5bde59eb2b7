#include "numastream/detail/keys/key_sketch.hpp"

#include <algorithm>
#include <span>

namespace numastream::detail {
namespace {

constexpr unsigned dropped_bits = 24;
constexpr std::size_t partitions = 256;

}  // namespace

void key_sketch::add(std::uint64_t hash) noexcept {
  const auto value = static_cast<std::uint32_t>(hash >> dropped_bits);
  const std::span<std::uint32_t> known = std::span(smallest_).first(size_);
  const auto place = static_cast<std::size_t>(std::ranges::lower_bound(known, value) - known.begin());
  if (place == smallest_.size() || (place < size_ && known[place] == value)) return;
  if (size_ < smallest_.size()) ++size_;
  for (std::size_t i = size_ - 1; i > place; --i) smallest_[i] = smallest_[i - 1];
  smallest_[place] = value;
}

void key_sketch::add(const key_sketch& other) noexcept {
  for (const std::uint64_t value : std::span(other.smallest_).first(other.size_)) add(value << dropped_bits);
}

std::size_t key_sketch::estimate() const noexcept {
  if (size_ < smallest_.size()) return partitions * size_;
  return partitions * ((std::size_t{size_} << 32U) / smallest_.back());
}

}  // namespace numastream::detail
