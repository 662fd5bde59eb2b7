#include <gtest/gtest.h>

#include <atomic>
#include <cfenv>

#include "numastream/numastream.hpp"
#include "support/executors.hpp"
#include "support/rendezvous.hpp"

namespace {

namespace ns = numastream;

// Each test has a process of its own, so the first of these runs is the one that starts the workers.
TEST(floating_point_mode, every_worker_rounds_as_the_caller_of_that_run_does) {
  for (const int mode : {FE_UPWARD, FE_TONEAREST, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    support::rendezvous all_four(4);
    std::atomic<int> agreeing = 0;
    ns::range(0, 4).on(support::simulated(4)).for_each([&](int) {
      if (all_four.meet() && std::fegetround() == mode) ++agreeing;
    });
    EXPECT_EQ(agreeing, 4) << "in mode " << mode;
  }
}

}  // namespace
