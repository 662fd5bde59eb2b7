#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/progress_meter.hpp"
#include "schedule/signal.hpp"

namespace numastream::detail {

/// What `stop_on` and `progress` have asked for.
struct supervision {
  std::vector<std::stop_token> tokens;
  progress_callback on_progress;
  bool draws_bar = false;
};

/// Watches a run's tokens and counts its progress. A run with neither has no supervisor.
class supervisor {
 public:
  supervisor(const supervision& wishes, std::size_t seats);

  /// Null unless progress is wanted.
  [[nodiscard]] progress_meter* progress() noexcept { return progress_ ? &*progress_ : nullptr; }

  [[nodiscard]] bool has_tokens() const noexcept { return !wishes_.tokens.empty(); }
  /// A stop makes every block unwanted that has this in its chain.
  [[nodiscard]] const cutoff_chain* cutoffs() const noexcept { return &chain_; }
  [[nodiscard]] bool stopped() const noexcept { return cutoff_.block.load() == 0; }
  void throw_if_stopped() const;

  /// `wakeup.wait_until(condition, patience)`, where a stop notifies `wakeup` too.
  void wait_until(signal& wakeup, function_ref<bool()> condition, std::int64_t patience);

 private:
  void stop() noexcept;

  const supervision& wishes_;
  std::optional<progress_meter> progress_;
  cutoff cutoff_;
  cutoff_chain chain_{.own = &cutoff_};
  std::mutex mutex_;
  std::vector<signal*> sleepers_;
  std::list<std::stop_callback<std::function<void()>>> callbacks_;  // Last, so that none runs on a dead member.
};

}  // namespace numastream::detail
