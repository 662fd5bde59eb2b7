#include "numastream/detail/keys/numbering.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "numastream/detail/keys/hashing.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

// Every candidate writes its position to a slot, the earliest last, and then reads who won. Those who find their own
// hash there know their first occurrence, and the rest go to `unmatched`. Unlike a table's probes, none of it branches.
template <class Candidate>
std::size_t match_round(const std::uint64_t* hashes, std::size_t count, Candidate candidate, std::uint64_t multiplier,
                        std::size_t most_slots, std::uint32_t* slots, std::uint32_t* firsts, std::uint32_t* unmatched) {
  const int shift = std::countl_zero(std::min(count, most_slots - 1) | 1U);
  for (std::size_t i = count; i-- > 0;) slots[(hashes[candidate(i)] * multiplier) >> shift] = candidate(i);
  std::size_t left = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t position = candidate(i);
    const std::uint32_t winner = slots[(hashes[position] * multiplier) >> shift];
    firsts[position] = winner;
    unmatched[left] = position;
    left += hashes[winner] != hashes[position] ? 1U : 0U;
  }
  return left;
}

void make_room(std::vector<std::uint32_t>& scratch, std::size_t size) {
  if (scratch.size() < size) scratch.resize(size);
}

}  // namespace

std::size_t hash_numbering::number(std::span<const std::uint64_t> hashes) {
  if (hashes.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw error("one hash partition cannot hold more than 2^32 - 1 keys");
  }
  make_room(numbers_, hashes.size());
  make_room(unmatched_, hashes.size());
  make_room(slots_, 2 * std::bit_floor(hashes.size() | 1U));
  std::uint32_t* const numbers = numbers_.data();
  std::uint32_t* const unmatched = unmatched_.data();

  std::uint64_t round = 0;
  const auto match = [&](std::size_t count, auto candidate) {
    // Fewer slots stay in cache, and the last batch tells how many are likely to do.
    const std::size_t most_slots = round == 0 && last_values_ > 0 ? 3 * last_values_ : SIZE_MAX;
    return match_round(hashes.data(), count, candidate, spread_bits(++round) | 1U, most_slots, slots_.data(), numbers,
                       unmatched);
  };
  std::size_t left = match(hashes.size(), [](std::size_t i) { return static_cast<std::uint32_t>(i); });
  while (left > 0) left = match(left, [=](std::size_t i) { return unmatched[i]; });

  std::uint32_t values = 0;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    const std::uint32_t first = numbers[i];
    numbers[i] = values;
    numbers[i] = numbers[first];
    values += first == i ? 1U : 0U;
  }
  return last_values_ = values;
}

}  // namespace numastream::detail
