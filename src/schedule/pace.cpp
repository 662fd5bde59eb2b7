#include "numastream/detail/schedule/pace.hpp"

#include <algorithm>
#include <chrono>

namespace numastream::detail {

std::int64_t now() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void pace::resume() noexcept {
  spent_ = 0;
  started_at_ = now();
}

void pace::adapt() noexcept {
  constexpr std::int64_t aim = 100'000;
  const std::int64_t time = now();
  if (started_at_ != 0) {
    const std::int64_t elapsed = time - started_at_;
    // One quick element says little about the next.
    if (elapsed < aim / 128 && stride_ >= 16) {
      stride_ *= 64;
    } else if (elapsed < aim / 16) {
      stride_ *= 16;
    } else if (elapsed < aim / 2) {
      stride_ *= 2;
    } else if (elapsed > aim * 2) {
      stride_ /= static_cast<std::size_t>(elapsed / aim);
    }
    stride_ = std::clamp<std::size_t>(stride_, 1, longest_step);
  }
  started_at_ = time;
  spent_ = 0;
}

}  // namespace numastream::detail
