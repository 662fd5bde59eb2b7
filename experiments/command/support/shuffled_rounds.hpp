#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace numastream::command {

/// Runs every item once a round, in a newly shuffled order, so that drift in the machine falls on all alike.
class shuffled_rounds {
 public:
  shuffled_rounds(std::size_t items, std::uint64_t seed) : order_(items), random_(seed) {
    std::iota(order_.begin(), order_.end(), std::size_t{0});
  }

  const std::vector<std::size_t>& next_round() {
    std::ranges::shuffle(order_, random_);
    return order_;
  }

 private:
  std::vector<std::size_t> order_;
  std::mt19937_64 random_;
};

}  // namespace numastream::command
