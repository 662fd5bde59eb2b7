#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace numastream::detail {

/// Seeds in encounter order. Long runs of them are linked instead of appended, so joining piles moves none twice.
template <class Sown>
struct seed_pile {
  [[nodiscard]] std::size_t size() const noexcept { return earlier_size + last.size(); }

  void close_last() {
    earlier_size += last.size();
    earlier.push_back(std::exchange(last, {}));
  }

  void append(seed_pile&& later) {
    if (later.size() < 64) {
      for (Sown& each : later.last) last.push_back(std::move(each));
      return;
    }
    close_last();
    for (std::vector<Sown>& each : later.earlier) earlier.push_back(std::move(each));
    earlier_size += later.earlier_size;
    last = std::move(later.last);
  }

  template <class Action>
  void for_each_run(const Action& action) {
    for (std::vector<Sown>& each : earlier) action(each);
    action(last);
  }

  std::vector<Sown> last;
  std::vector<std::vector<Sown>> earlier;
  std::size_t earlier_size = 0;
};

}  // namespace numastream::detail
