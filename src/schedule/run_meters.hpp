#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "numastream/detail/schedule/run.hpp"
#include "schedule/executor_state.hpp"
#include "schedule/meter.hpp"

namespace numastream::detail {

/// The meters of one run, and the way from them into the reports. The thread that makes it drives the run, and what
/// that does between passes is serial.
class run_meters {
 public:
  /// Lasts for as long as the workers are in a pass. `meters` may be null.
  class timed_pass {
   public:
    explicit timed_pass(run_meters* meters) noexcept;
    timed_pass(const timed_pass&) = delete;
    timed_pass& operator=(const timed_pass&) = delete;
    ~timed_pass();

   private:
    run_meters* meters_;
  };

  run_meters(const executor_state& executor, std::size_t seats);

  /// False on a worker, and inside a pass.
  [[nodiscard]] bool is_driving() const noexcept { return meter::current() == &driver_; }
  /// Called by the thread that takes the seat, so that the meter lies in its own memory.
  meter& of_seat(std::size_t seat, std::size_t worker);

  /// Adds what the seats did in a pass to the current phase.
  void end_pass();
  /// Returns the name of the phase before.
  std::string_view begin_phase(std::string_view name);
  /// Adds the run to the stream's report and the process's.
  void publish(const run_settings& settings);

 private:
  void count_serial_time() noexcept;
  void end_serial_stretch();
  locality_report::phase& add(const meter::readings& seen);

  const executor_state& executor_;
  std::vector<std::unique_ptr<meter>> seats_;
  meter driver_;
  meter::in_use driver_in_use_{driver_};
  locality_report report_;
  std::string_view phase_ = phase_names::read;
  std::int64_t started_at_;
  std::int64_t serial_since_;
  std::int64_t serial_time_ = 0;  // That no phase has been given yet.
};

}  // namespace numastream::detail
