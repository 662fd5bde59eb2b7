#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <limits>

#include "numastream/detail/schedule/block.hpp"

namespace numastream::detail {

/// Lets the blocks of an ordered run through one at a time, in encounter order. Every block must `wait` and `pass`,
/// or else `close_after` itself, also when it throws. Copies start afresh.
class turnstile {
 public:
  turnstile() noexcept {}  // NOLINT(modernize-use-equals-default): that would clear the padding.
  turnstile(const turnstile& /*other*/) noexcept {}
  turnstile& operator=(const turnstile&) = delete;
  ~turnstile() = default;

  /// Returns when all earlier blocks have passed. False if this block's turn will never come.
  [[nodiscard]] bool wait(const block& at) const noexcept;
  void pass(const block& at) noexcept;

  /// Between passes: makes it the turn of this block, because other ranks have had those before it.
  void start_at(std::size_t index) noexcept { next_ = index; }

  /// Turns away every block after this one.
  void close_after(const block& at) noexcept;
  [[nodiscard]] bool closed_to(const block& at) const noexcept { return at.index > last_admitted_.load(); }

  /// Lets every later block through at once. Only the block whose turn it is may call it.
  void open_for_good(const block& at) noexcept;
  [[nodiscard]] bool is_open_for_good() const noexcept { return next_.load() == everyone; }

 private:
  static constexpr std::size_t everyone = std::numeric_limits<std::size_t>::max();

  // Waiting workers spin on these, and must not slow the one whose turn it is by sharing a cache line with its state.
  // That is padding, because GCC prints a note for every over-aligned node that is passed by value.
  [[maybe_unused]] std::array<std::byte, 56> before_;
  std::atomic<std::size_t> next_{0};
  std::atomic<std::size_t> last_admitted_{everyone};
  [[maybe_unused]] std::array<std::byte, 56> after_;
};

}  // namespace numastream::detail
