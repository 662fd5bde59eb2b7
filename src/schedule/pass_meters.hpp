#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/executor_state.hpp"
#include "schedule/meter.hpp"

namespace numastream::detail {

/// The meters of one pass, and the way from them into the reports.
class pass_meters {
 public:
  pass_meters(const executor_state& executor, std::size_t seats) : executor_(executor), meters_(seats) {}

  /// Called by the thread that takes the seat, so that the meter lies in its own memory.
  meter& start(std::size_t seat, std::size_t worker);

  /// Adds what the seats read and did to the stream's report and the process's.
  void publish(const run_settings& settings) const;
  /// Adds a run's policy and elapsed time.
  static void publish_run(const executor_state& executor, const run_settings& settings, std::size_t seats,
                          std::int64_t nanoseconds);

 private:
  const executor_state& executor_;
  std::vector<std::unique_ptr<meter>> meters_;
};

}  // namespace numastream::detail
