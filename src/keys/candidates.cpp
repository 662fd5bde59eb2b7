#include "numastream/detail/keys/candidates.hpp"

#include <algorithm>
#include <numeric>

#include "numastream/detail/keys/hashing.hpp"

namespace numastream::detail {
namespace {

constexpr unsigned recent_bits = 14;
constexpr std::size_t smallest_filtered_block = 256;  // So that a short stream does not pay for the cache.

}  // namespace

void candidates::from_hashes(std::span<const std::uint64_t> hashes, std::size_t lanes) {
  make_room(hashes.size());
  std::ranges::copy(hashes, hashes_.begin());
  std::iota(places_.data(), places_.data() + size_, 0U);
  sort_by_lane(lanes);
}

void candidates::from_integers(std::span<const std::uint64_t> keys, std::size_t lanes) {
  make_room(keys.size());
  if (keys.size() >= smallest_filtered_block && unfiltered_blocks_ == 0) {
    size_ = drop_recent(keys);
    // Where it drops few, it gets a rest.
    if (keys.size() >= 8192 && size_ > keys.size() / 8 * 7) unfiltered_blocks_ = 8;
  } else {
    if (unfiltered_blocks_ > 0) --unfiltered_blocks_;
    std::ranges::transform(keys, hashes_.begin(), [](std::uint64_t key) { return hash_key(key); });
    std::iota(places_.data(), places_.data() + size_, 0U);
  }
  sort_by_lane(lanes);
}

std::span<const std::uint32_t> candidates::firsts() noexcept {
  std::uint32_t* const places = places_.data();
  const std::uint8_t* const is_first = is_first_.data();
  std::size_t count = 0;
  for (const std::uint32_t place : this->places()) {
    places[count] = place;
    count += is_first[place];
  }
  return {places, count};
}

void candidates::make_room(std::size_t size) {
  size_ = size;
  if (size <= hashes_.size()) return;
  hashes_.resize(size);
  places_.resize(size);
  lane_hashes_.resize(size);
  lane_places_.resize(size);
  is_first_.resize(size);
}

std::size_t candidates::drop_recent(std::span<const std::uint64_t> keys) {
  if (recent_.empty()) {
    recent_.resize(std::size_t{1} << recent_bits);
    recent_[0] = 1;  // Every slot now holds a key that belongs in another.
  }
  std::uint64_t* const recent = recent_.data();
  std::uint64_t* const hashes = hashes_.data();
  std::uint32_t* const places = places_.data();
  std::size_t count = 0;
  for (std::size_t place = 0; place < keys.size(); ++place) {
    std::uint64_t& slot = recent[slot_by_top_bits(keys[place], 64 - recent_bits)];
    if (slot == keys[place]) [[likely]] {
      continue;
    }
    slot = keys[place];
    hashes[count] = hash_key(slot);
    places[count++] = static_cast<std::uint32_t>(place);
  }
  return count;
}

void candidates::sort_by_lane(std::size_t lanes) {
  const std::uint64_t* const hashes = hashes_.data();
  const std::uint32_t* const places = places_.data();
  order_.count(size_, lanes, [=](std::size_t i) { return hashes[i]; });
  order_.scatter([=, to_hashes = lane_hashes_.data(), to_places = lane_places_.data()](std::size_t i, std::size_t to) {
    to_hashes[to] = hashes[i];
    to_places[to] = places[i];
  });
}

}  // namespace numastream::detail
