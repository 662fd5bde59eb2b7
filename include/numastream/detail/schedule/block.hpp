#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <utility>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/schedule/pace.hpp"
#include "numastream/detail/schedule/traffic_log.hpp"

namespace numastream::detail {

class signal_ring;

/// Lets a stage that holds elements back hand them on, when something upstream may go on for ever.
struct checkpoint {
  function_ref<bool()> flush;  ///< False if the stage wants no more.
  const checkpoint* downstream;
};

/// The first block of the run that is no longer wanted. A part of a pipeline that can end on its own adds one.
struct cutoff {
  std::atomic<std::size_t> block{std::numeric_limits<std::size_t>::max()};
};

struct cutoff_chain {
  const cutoff* own = nullptr;
  const cutoff_chain* outer = nullptr;
};

/// A range of source positions, and what the worker that pushes it needs.
struct block {
  std::size_t index = 0;  ///< Counts from 0 in encounter order.
  std::size_t lo = 0;
  std::size_t hi = 0;
  bool last = false;
  bool ordered = false;             ///< Blocks come in encounter order, and the stream may be cut short.
  bool may_end_downstream = false;  ///< A later stage may have all that it wants after any element.
  std::size_t seat = 0;             ///< Indexes per-worker scratch. One thread holds a seat at a time.

  int node = no_node;  ///< The node that the worker is meant to be on.

  // An inner stream or the second half of a concat numbers its blocks anew. These stay the run's own.
  std::size_t run_index = 0;
  cutoff_chain cutoffs;
  signal_ring* signals = nullptr;

  detail::pace* pace = nullptr;
  detail::meter* meter = nullptr;  ///< Null unless the run is measured.
  const checkpoint* checkpoints = nullptr;

  /// False once the run has failed, or has been cut short before this block.
  [[nodiscard]] bool wanted() const noexcept {
    for (const cutoff_chain* link = &cutoffs; link != nullptr; link = link->outer) {
      if (run_index >= link->own->block.load()) return false;
    }
    return true;
  }

  /// Makes every later block unwanted, as far as `limit` reaches.
  void cut_after(cutoff& limit) const noexcept;

  /// Calls `step(a, b)` over `[from, to)`, looking for a failure in between. False if it did not get to the end.
  template <class Step>
  bool in_steps(std::size_t from, std::size_t to, Step&& step) const {
    while (from < to) {
      const std::size_t count = to - from < pace->next_step() ? to - from : pace->next_step();
      if (!wanted() || !step(from, from + count)) return false;
      pace->spend(count);
      from += count;
    }
    return true;
  }

  /// To be called now and then by a loop that may never end. False if it should.
  [[nodiscard]] bool flush_downstream() const {
    for (const checkpoint* next = checkpoints; next != nullptr; next = next->downstream) {
      if (!next->flush()) return false;
    }
    return wanted();
  }

  /// For what is read and written on behalf of this block.
  [[nodiscard]] traffic_log traffic() const noexcept { return traffic_log(meter); }
};

}  // namespace numastream::detail
