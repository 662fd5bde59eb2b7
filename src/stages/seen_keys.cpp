#include "numastream/detail/stages/seen_keys.hpp"

#include <algorithm>

namespace numastream::detail {

seen_integers::seen_integers() = default;
seen_integers::~seen_integers() = default;

[[gnu::flatten]] void seen_integers::insert_hashes(const key_batch& batch) {
  constexpr std::size_t lead = 16;
  const auto [hashes, places, is_first] = batch;
  for (const std::uint64_t hash : hashes.first(std::min(lead, hashes.size()))) prefetch_bucket(hashes_, hash);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if (i + lead < hashes.size()) prefetch_bucket(hashes_, hashes[i + lead]);
    is_first[places[i]] = hashes_.insert(std::bit_cast<halves>(hashes[i])).second ? 1 : 0;
  }
}

bool seen_integers::insert(std::uint64_t hash, std::span<const std::byte> /*key*/) {
  return hashes_.insert(std::bit_cast<halves>(hash)).second;
}

void seen_integers::for_each(key_bytes_action action) const {
  for (const halves hash : hashes_) action(whole(hash), {});
}

std::size_t seen_integers::size_in_bytes() const noexcept { return hashes_.bucket_count() * bucket_bytes; }

void seen_integers::release() { hashes_ = table(); }

}  // namespace numastream::detail
