#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// What the suite and the sweep share.
namespace suite {

using u64 = std::uint64_t;
using numbers = std::vector<u64>;

/// SplitMix64.
constexpr u64 mix(u64 i) {
  u64 z = (i + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

/// The answer of a job that makes a sequence: its length and some of its elements, in order.
template <class Sequence>
u64 answer_of(const Sequence& items) {
  u64 answer = items.size();
  for (std::size_t i = 0; i < items.size(); i += 1 + (items.size() / 1000)) answer = (answer * 31) + items[i];
  return answer;
}

}  // namespace suite
