#pragma once

#include <cstddef>
#include <cstdint>

namespace numastream::detail {

/// How many positions a worker gets through in about 100 µs. That sets how much it claims at a time and how often
/// it looks for a failure, but never where blocks are cut, so results do not depend on it.
class pace {
 public:
  /// No step is longer, which lets a step count in narrow accumulators.
  static constexpr std::size_t longest_step = std::size_t{1} << 20U;

  explicit pace(std::size_t first_step = 1) noexcept : stride_(first_step), left_(first_step) {}

  [[nodiscard]] std::size_t next_step() const noexcept { return left_; }

  /// Steps may nest, as when a gate drains in the middle of one, so more may be spent than is left.
  void spend(std::size_t positions) noexcept {
    left_ -= positions < left_ ? positions : left_;
    if (left_ == 0) adapt();
  }

  /// Keeps a break between steps from being taken for slow work.
  void pause() noexcept { started_at_ = 0; }

 private:
  void adapt() noexcept;

  std::size_t stride_;
  std::size_t left_;
  std::int64_t started_at_ = 0;
};

/// A monotonic clock, in nanoseconds.
std::int64_t now() noexcept;

}  // namespace numastream::detail
