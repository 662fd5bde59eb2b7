#include <gmock/gmock.h>

#include "numastream/numastream.hpp"
#include "support/throws.hpp"

namespace {

namespace ns = numastream;

/// A callback whose move throws once `moves_left` reaches zero.
struct fragile {
  explicit fragile(int& moves) : moves_left(&moves) {}
  fragile(const fragile& other) : moves_left(other.moves_left) {
    if (--*moves_left == 0) throw std::length_error("cannot move");
  }
  int operator()(int x) const { return x + static_cast<int>(owned.size()); }

  int* moves_left;
  std::vector<int> owned{1};
};

TEST(assignment, passes_on_what_a_callbacks_move_throws) {
  int failures = 0;
  for (int planted = 1;; ++planted) {
    int moves = -1;
    auto numbers = ns::range(0, 4).map(fragile(moves));
    moves = planted;
    try {
      numbers = numbers.sequential();
    } catch (const std::length_error&) {
      ++failures;
      EXPECT_THAT([&] { return numbers.sum(); }, support::fails_with("used already"));
      continue;
    }
    moves = -1;
    EXPECT_EQ(numbers.sum(), 10);
    break;
  }
  EXPECT_GE(failures, 2);  // In `sequential`, and in the assignment.
}

}  // namespace
