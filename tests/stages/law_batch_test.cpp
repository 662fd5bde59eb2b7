#include "stages/law.hpp"

namespace {

namespace ns = numastream;
using law::item;

// try_map drops what its callback throws, so the callback must not meet a planted failure.
TEST(law, try_map) {
  ns::error_log errors;
  const auto refuse_thirds = [](const item& x) {
    return x.number() % 3 == 0 ? throw std::runtime_error("") : x.number();
  };
  const auto keep = [](int number) { return item(law::once("keep", number)); };
  law::holds([&] { return law::items().try_map(refuse_thirds, errors).map(keep); }, "1 2 4 5 ");
  ASSERT_EQ(errors.kinds().size(), 1);
  EXPECT_EQ(errors.kinds()[0].type, "std::runtime_error");
}

TEST(law, channel) {
  const auto filled = [] {
    ns::channel<item> queue(6);
    for (int number = 0; number < 6; ++number) queue.push(number);
    return ns::from(queue);
  };
  law::holds(filled, "0 1 2 3 4 5 ");
}

}  // namespace
