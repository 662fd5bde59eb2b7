#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "numastream/placement.hpp"
#include "numastream/policy.hpp"
#include "numastream/topology.hpp"
#include "numastream/worker_layout.hpp"

namespace numastream {

namespace detail {
struct executor_state;
class run;
}  // namespace detail

/// An option that is left out comes from its environment variable, such as `NUMASTREAM_WORKERS`, or else the default.
struct executor_options {
  std::optional<numastream::affinity> affinity = std::nullopt;
  std::optional<numastream::stealing> stealing = std::nullopt;
  /// An upper bound. There is never more than one worker per usable CPU, nor more than `job_limits` allow.
  std::optional<std::size_t> workers = std::nullopt;
  /// The CPUs to use, such as "0-15,32". Those that the process may not use are left out.
  std::optional<std::string> cpus = std::nullopt;
  /// Where `to_array()` puts its result, and barriers their data. The default follows the process's memory policy.
  std::optional<numastream::placement> placement = std::nullopt;
  /// The machine to plan for, in place of `topology::detect()`.
  std::optional<numastream::topology> topology = std::nullopt;
  /// What `sorted`, `distinct` and `grouping_by` may hold before they spill to disk, counting all runs of the process.
  /// The default is three fifths of what is free when a run needs it.
  std::optional<memory_size> memory = std::nullopt;
  /// Where they spill. The default is `TMPDIR`, or else `/tmp`.
  std::optional<std::string> spill_folder = std::nullopt;
};

/// A policy for running pipelines. It owns no workers: runs borrow the caller and oneTBB's workers.
/// Copies are cheap, and any number of threads may use one at once.
class executor {
 public:
  executor();
  /// Throws `error` for a bad option or environment variable.
  explicit executor(const executor_options& options);

  /// The executor of streams that were given none, made on first use.
  static const executor& standard();

  [[nodiscard]] numastream::affinity affinity() const noexcept;
  [[nodiscard]] numastream::stealing stealing() const noexcept;
  [[nodiscard]] numastream::placement placement() const noexcept;
  [[nodiscard]] const worker_layout& layout() const noexcept;
  [[nodiscard]] const numastream::topology& topology() const noexcept { return layout().machine(); }
  [[nodiscard]] std::size_t workers() const noexcept { return layout().workers().size(); }
  /// The memory budget in bytes, unless it is the default.
  [[nodiscard]] std::optional<std::size_t> memory() const noexcept;
  [[nodiscard]] const std::string& spill_folder() const noexcept;

 private:
  friend class detail::run;

  std::shared_ptr<const detail::executor_state> state_;
};

}  // namespace numastream
