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

  explicit pace(std::size_t first_step = 1) noexcept : stride_(first_step) {}

  [[nodiscard]] std::size_t next_step() const noexcept { return stride_; }

  /// Reads the clock only once a whole step has been spent.
  void spend(std::size_t positions) noexcept {
    spent_ += positions;
    if (spent_ >= stride_) adapt();
  }

  /// Keeps a break between steps from being taken for slow work.
  void pause() noexcept { started_at_ = 0; }
  /// The same, after the break. It times the very next step.
  void resume() noexcept;

 private:
  void adapt() noexcept;

  std::size_t stride_;
  std::size_t spent_ = 0;
  std::int64_t started_at_ = 0;
};

/// A monotonic clock, in nanoseconds.
std::int64_t now() noexcept;

}  // namespace numastream::detail
