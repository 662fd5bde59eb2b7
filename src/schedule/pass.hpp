#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/block_queues.hpp"
#include "schedule/executor_state.hpp"
#include "schedule/run_meters.hpp"

namespace numastream::detail {

/// True while the calling thread works on a block. A terminal that is called there runs inline.
bool inside_block() noexcept;

/// One trip of the workers over the blocks of a plan.
///
/// There is one seat per worker, tied to a node. The caller and any helpers claim seats, pin themselves, and drain the
/// queues that the stealing mode allows. Whoever runs out takes another free seat that has work, so the caller can
/// finish alone.
class pass {
 public:
  /// `meters` is null unless the pass is measured.
  pass(const executor_state& executor, std::size_t seats, const block_plan& plan, run::locator home_of,
       run::block_work work, run_meters* meters, stop_check stop);

  /// Returns when every worker has left, and rethrows what a block threw, or `cancelled`.
  void complete();

  /// What the caller and each helper do: take seats and work, until no free seat has anything left.
  /// A simulated machine has more seats than there are threads, so there a thread `rotates`, after each claim.
  void take_part(bool rotates) noexcept;

 private:
  struct seat {
    seat() noexcept {}  // NOLINT(modernize-use-equals-default): that would clear the padding.

    std::atomic<bool> taken{false};
    std::atomic<std::uint32_t> taken_in_team{0};  // Kept in each team's first seat.
    std::size_t queues_drained = 0;               // Of its team's, nearest first. A queue never fills again.
    detail::pace pace;
    std::byte padding[64];  // NOLINT(modernize-avoid-c-arrays)
  };

  class worker;

  [[nodiscard]] std::size_t claim_seat() noexcept;
  [[nodiscard]] bool try_seat(std::size_t number) noexcept;
  [[nodiscard]] std::atomic<std::uint32_t>& taken_beside(std::size_t number) noexcept;
  [[nodiscard]] std::span<const std::size_t> queues_for(std::size_t team) const noexcept;
  void fail(std::size_t index) noexcept;
  void abandon_from(std::size_t index) noexcept;

  block_queues queues_;
  const executor_state& executor_;
  const block_plan& plan_;
  run::locator home_of_;
  run::block_work work_;
  run_meters* meters_;
  stop_check stop_;
  signal_ring* signals_ = nullptr;
  std::vector<seat> seats_;
  bool nested_;
  bool blocks_migration_;
  bool follows_homes_ = false;
  std::atomic<bool> helped_{false};
  cutoff cutoff_;

  alignas(64) std::atomic<std::size_t> simulated_turn_{0};
  std::atomic<std::size_t> threads_working_{1};  // The caller, and the helpers that have joined it.
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::size_t failed_block_ = endless;
};

}  // namespace numastream::detail
