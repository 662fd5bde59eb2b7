#pragma once

#include <optional>
#include <vector>

#include "machine/cpu_mask.hpp"

namespace numastream::detail {

/// Under `OMP_PROC_BIND` or `OMP_PLACES`, OpenMP binds the main thread to its first place before `main` starts, and
/// other threads inherit that mask. Only the places still name the job's CPUs.
class openmp_places {
 public:
  /// Absent unless the program has an OpenMP runtime that binds threads.
  static std::optional<openmp_places> read();

  /// Whether it was OpenMP that gave a thread this mask, and not the program or `taskset`.
  [[nodiscard]] bool explain(const cpu_mask& mask) const;
  [[nodiscard]] cpu_mask all() const;

 private:
  std::vector<cpu_mask> places_;
};

}  // namespace numastream::detail
