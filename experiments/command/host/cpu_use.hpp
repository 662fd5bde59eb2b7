#pragma once

// Tells a study's own CPU time from the machine's other load. Workers that share their CPUs with other work gain
// little from being many, which says nothing about the program.

#include <cstddef>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "command/support/progress.hpp"
#include "numastream/topology.hpp"

namespace numastream::command {

/// How the CPUs that this process may use were spent, over one run or the sum of several.
struct cpu_use {
  std::size_t cpus = 0;
  std::size_t runs = 0;
  double seconds = 0;
  double own_cpu_seconds = 0;  ///< Of this process, and of the children that it has waited for.
  /// Neither idle nor our own. Rounding can make it negative. Empty where the kernel does not say.
  std::optional<double> other_cpu_seconds = 0;

  cpu_use& operator+=(const cpu_use& other);
  /// The mean number of CPUs that other work took.
  [[nodiscard]] std::optional<double> other_load() const;
  /// Other work took more than a tenth of the CPUs, and more than rounding could explain.
  [[nodiscard]] bool busy() const;
};

/// Measures from its construction on.
class cpu_meter {
 public:
  explicit cpu_meter(const topology& machine);
  [[nodiscard]] cpu_use read() const;

 private:
  std::vector<int> cpus_;
  std::optional<double> idle_at_start_;
  double own_at_start_;
  stopwatch watch_;
};

/// How long these CPUs have been idle in all, from the text of /proc/stat. Empty if it does not cover them.
std::optional<double> idle_seconds(std::istream& proc_stat, const std::vector<int>& cpus);

/// The load during a study. A burst can vanish in the mean of the `whole`, and still spoil one of the `parts` that
/// the study compares: the runs with one number of workers, or those of one pair of nodes.
struct study_load {
  cpu_use whole;
  std::map<std::size_t, cpu_use> parts = {};

  [[nodiscard]] bool busy() const;
  /// "The machine was busy: " and by how much, with no full stop. It must be `busy`.
  [[nodiscard]] std::string busy_text() const;
};

}  // namespace numastream::command
