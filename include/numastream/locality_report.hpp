#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "numastream/placement.hpp"
#include "numastream/policy.hpp"
#include "numastream/rank_locality.hpp"

namespace numastream {

namespace detail {
class rank_reports;
class run_meters;
}  // namespace detail

/// Where the bytes that the library read and wrote lay, by the kernel's account, and how far the runs could scale.
/// What callbacks dereference is not covered. Runs add to a report, also from several threads at once;
/// read it when they have returned.
class locality_report {
 public:
  /// The `schema_version` of `to_json()`. It changes when a field is removed, or changes its type or unit.
  static constexpr int schema_version = 1;
  static constexpr const char* coverage =
      "sources, pages and results, read and written, not what callbacks dereference";

  /// What one worker did.
  struct worker_activity {
    int node = no_node;  ///< The node of the worker's seat.
    std::uint64_t blocks = 0;
    std::uint64_t steals = 0;  ///< Blocks that were meant for another node.
    double busy_seconds = 0;
  };

  /// One part of the runs: "read", "exchange", "sort parts" or "result".
  struct phase {
    std::string name;
    std::uint64_t read_bytes = 0;
    std::uint64_t written_bytes = 0;
    std::uint64_t local_bytes = 0;  ///< These three divide the same bytes in another way.
    std::uint64_t remote_bytes = 0;
    std::uint64_t unknown_bytes = 0;
    double work_seconds = 0;
    double chain_seconds = 0;
  };

  /// The settings that a measured run had in effect.
  struct policy {
    numastream::affinity affinity = numastream::affinity::node;
    numastream::stealing stealing = numastream::stealing::nearest;
    numastream::placement placement;  ///< Of the arrays that the run made, not of those it read.
    std::size_t workers = 0;
    std::string cpus;
    std::string memory_policy = "unknown";  ///< The process's, as `to_string(memory_policy)` writes it.

    friend bool operator==(const policy&, const policy&) = default;
  };

  /// Bytes that a worker read or wrote on the node it was running on.
  [[nodiscard]] std::uint64_t local_bytes() const noexcept;
  /// Bytes that a worker read or wrote on another node.
  [[nodiscard]] std::uint64_t remote_bytes() const noexcept;
  /// Bytes whose node could not be determined. `unknown_reasons()` says why.
  [[nodiscard]] std::uint64_t unknown_bytes() const noexcept;
  [[nodiscard]] std::uint64_t total_bytes() const noexcept { return local_bytes() + remote_bytes() + unknown_bytes(); }
  /// The local part, from 0 to 1, of the bytes whose node is known. Empty if there are none.
  [[nodiscard]] std::optional<double> local_share() const noexcept;
  /// Bytes that workers on one node read or wrote in the memory of another, or the same. Ids are the kernel's.
  [[nodiscard]] std::uint64_t bytes(int worker_node, int memory_node) const noexcept;

  /// The time that all threads spent working, and not waiting for each other.
  [[nodiscard]] double work_seconds() const noexcept;
  /// The part of that which no number of workers would shorten: the stretches between passes, the longest task of each
  /// pass, and the turns at its slowest ordered stage.
  [[nodiscard]] double chain_seconds() const noexcept;
  /// Their ratio, which bounds the speed-up. It is 1 if nothing has run.
  [[nodiscard]] double parallelism() const noexcept;

  [[nodiscard]] const std::vector<phase>& phases() const noexcept { return phases_; }
  /// Bytes by worker node and memory node.
  [[nodiscard]] const std::map<std::pair<int, int>, std::uint64_t>& traffic() const noexcept { return traffic_; }
  /// Unknown bytes by reason.
  [[nodiscard]] const std::map<std::string, std::uint64_t>& unknown_reasons() const noexcept { return unknown_; }
  [[nodiscard]] const std::vector<worker_activity>& workers() const noexcept { return workers_; }
  /// A row for each rank, if any run was across a cluster. The other figures are then those of all ranks together.
  [[nodiscard]] const std::vector<rank_locality>& ranks() const noexcept { return ranks_; }
  /// Each distinct policy, in order of first use.
  [[nodiscard]] const std::vector<policy>& policies() const noexcept { return policies_; }
  [[nodiscard]] std::uint64_t runs() const noexcept { return runs_; }
  /// The runs' elapsed times, added up.
  [[nodiscard]] double seconds() const noexcept { return seconds_; }
  /// True if any run had a simulated topology, whose figures are the plan and not a measurement.
  [[nodiscard]] bool simulated() const noexcept { return simulated_; }
  /// True if any run's topology lacked distances, so that which node is nearest was a guess.
  [[nodiscard]] bool distances_assumed() const noexcept { return distances_assumed_; }

  /// Everything above, with a `schema_version`.
  [[nodiscard]] std::string to_json() const;

  /// Adds another report's runs to these.
  locality_report& operator+=(const locality_report& other);

 private:
  friend class detail::run_meters;
  friend class detail::rank_reports;

  phase& phase_named(std::string_view name);

  std::vector<phase> phases_;
  std::map<std::pair<int, int>, std::uint64_t> traffic_;
  std::map<std::string, std::uint64_t> unknown_;
  std::vector<worker_activity> workers_;
  std::vector<rank_locality> ranks_;
  std::vector<policy> policies_;
  std::uint64_t runs_ = 0;
  double seconds_ = 0;
  bool simulated_ = false;
  bool distances_assumed_ = false;
};

/// Prints the policies, the totals, the phases, the traffic between nodes and the workers, as tables.
std::ostream& operator<<(std::ostream& out, const locality_report& report);

}  // namespace numastream
