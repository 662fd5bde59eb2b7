#pragma once

#include <cstddef>

#include "numastream/detail/base/function_ref.hpp"
#include "schedule/signal.hpp"

namespace numastream::detail {

struct board_slot;

/// A run's request for help, on a board that the whole process shares.
///
/// One borrowed oneTBB worker watches the board, and joins a run that is still there after some microseconds. So a
/// short run costs its caller a few atomic operations, a slow one gets every worker even if its first element blocks,
/// and none depends on a helper ever starting.
class notice {
 public:
  /// Takes a place on the board, unless it is full or no helpers are wanted. Then the caller works alone.
  explicit notice(std::size_t helpers) noexcept;
  notice(const notice&) = delete;
  notice& operator=(const notice&) = delete;
  /// Takes the notice down, and waits for the helpers that are inside `help`.
  ~notice();

  /// Null when the caller works alone.
  [[nodiscard]] signal_ring* signals() const noexcept;

  /// `help` must not throw, and returns when there is nothing left to give a new helper. An urgent run is joined at
  /// once. Call it before a `migration_block`, because a thread that oneTBB starts inherits its creator's policy.
  void post(const function_ref<void()>& help, bool urgent) noexcept;

 private:
  board_slot* slot_ = nullptr;
  std::size_t helpers_;
};

}  // namespace numastream::detail
