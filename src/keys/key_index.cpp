#include "numastream/detail/keys/key_index.hpp"

#include <algorithm>
#include <bit>

#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/detail/machine/room.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

// Up to here the slots fit a second-level cache. Past it, a miss in the cache costs more than a second probe.
constexpr std::size_t most_sparse_slots = std::size_t{1} << 17U;

std::size_t capacity_of(std::size_t slots) {
  return slots <= 16 ? slots / 2 : slots / (slots <= most_sparse_slots ? 6 : 2);
}

template <class T>
void resize_on_huge_pages(std::vector<T>& items, std::size_t size) {
  std::vector<T> larger;
  larger.reserve(size);
  advise_huge_pages(larger.data(), size * sizeof(T));
  larger.assign(items.begin(), items.end());
  larger.resize(size);
  items.swap(larger);
}

}  // namespace

void key_index::place(std::uint32_t held) noexcept {
  std::size_t slot = slot_of(hashes_[held]);
  while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
  slots_[slot] = held;
}

void key_index::grow(std::size_t keys) {
  if (keys > std::size_t{1} << 31U) throw error("one hash partition cannot hold more than 2^31 keys");
  std::size_t slots = std::max<std::size_t>(2 * slots_.size(), 8);
  while (capacity_of(slots) < keys) slots *= 2;
  require_room(2 * slots * sizeof(std::uint32_t), "a table of keys");
  std::vector<std::uint32_t> empty;
  resize_on_huge_pages(empty, slots);
  resize_on_huge_pages(hashes_, capacity_of(slots) + 1);
  slots_.swap(empty);
  capacity_ = static_cast<std::uint32_t>(capacity_of(slots));
  shift_ = static_cast<std::uint16_t>(std::countl_zero(slots - 1));
  for (std::uint32_t held = 1; held <= size_; ++held) place(held);
}

std::uint32_t key_index::add(std::uint64_t hash) {
  reserve(size() + 1);
  hashes_[++size_] = hash;
  place(size_);
  return size_ - 1;
}

void key_index::insert(std::span<const std::uint64_t> hashes, std::uint32_t* numbers) {
  reserve(size() + hashes.size());
  if (slots_.size() > most_sparse_slots) prefetch(hashes, numbers);
  std::uint32_t* const slots = slots_.data();
  std::uint64_t* const known = hashes_.data();
  const std::size_t mask = slots_.size() - 1;
  std::uint32_t size = size_;
  for (const std::uint64_t hash : hashes) {
    std::size_t slot = slot_of(hash);
    std::uint32_t held = slots[slot];
    // One test covers both "empty" and "equal".
    while (std::min<std::uint64_t>(held, known[held] ^ hash) != 0) [[unlikely]] {
      held = slots[slot = (slot + 1) & mask];
    }
    const std::uint32_t is_new = held == 0 ? 1 : 0;
    size += is_new;
    held |= size & -is_new;
    slots[slot] = held;
    known[held] = hash;
    *numbers++ = held - 1;
  }
  size_ = size;
}

void key_index::prefetch(std::span<const std::uint64_t> hashes, std::uint32_t* guesses) const noexcept {
  for (const std::uint64_t hash : hashes) __builtin_prefetch(&slots_[slot_of(hash)]);
  for (const std::uint64_t hash : hashes) {
    const std::uint32_t held = slots_[slot_of(hash)];
    __builtin_prefetch(&hashes_[held]);
    *guesses++ = held - 1;
  }
}

void key_index::clear(unsigned shared_bits) noexcept {
  if (capacity_ > 1024 && size_ < capacity_ / 8) *this = {};
  if (size_ > 0) std::ranges::fill(slots_, 0);
  size_ = 0;
  shared_bits_ = static_cast<std::uint16_t>(shared_bits);
}

// The slots are in that order already, but for keys that probing has displaced.
std::span<std::uint32_t> key_index::in_hash_order(std::vector<std::uint32_t>& scratch) const {
  if (scratch.size() <= size()) scratch.resize(size() + 1);
  std::uint32_t* const order = scratch.data();
  std::size_t count = 0;
#pragma GCC unroll 8
  for (const std::uint32_t held : slots_) {
    order[count] = held - 1;
    count += held != 0 ? 1 : 0;
  }
  const auto precedes = [hashes = hashes_.data() + (count > 0 ? 1 : 0)](std::uint32_t a, std::uint32_t b) {
    return hashes[a] < hashes[b] || (hashes[a] == hashes[b] && a < b);
  };
  for (std::size_t i = 1; i < count; ++i) {
    for (std::size_t at = i; at > 0 && precedes(order[at], order[at - 1]); --at) std::swap(order[at], order[at - 1]);
  }
  return {order, count};
}

}  // namespace numastream::detail
