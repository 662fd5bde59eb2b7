#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "numastream/topology.hpp"

namespace numastream {

/// Where an executor's workers sit: spread evenly over nodes, on physical cores before their SMT siblings.
class worker_layout {
 public:
  /// The workers of one node. They are numbered from `first_worker`.
  struct team {
    int node = 0;
    std::size_t first_worker = 0;
    std::size_t size = 0;
    std::vector<int> cpus;  ///< Every CPU of the node that the team may use.
  };

  struct worker {
    int cpu = 0;
    std::size_t team = 0;
  };

  /// `cpus` is a list such as "0-3,8". Throws `error` if it is malformed or names no usable CPU.
  worker_layout(topology machine, std::optional<std::size_t> most_workers, const std::optional<std::string>& cpus);

  [[nodiscard]] const topology& machine() const noexcept { return machine_; }
  [[nodiscard]] const std::vector<team>& teams() const noexcept { return teams_; }
  [[nodiscard]] const std::vector<worker>& workers() const noexcept { return workers_; }
  /// Every CPU that workers may use.
  [[nodiscard]] const std::vector<int>& cpus() const noexcept { return cpus_; }

  /// Where a team's part starts when `total` items are divided in proportion to workers.
  /// `teams().size()` gives `total`.
  [[nodiscard]] std::size_t part_start(std::size_t team_index, std::size_t total) const noexcept;

 private:
  topology machine_;
  std::vector<team> teams_;
  std::vector<worker> workers_;
  std::vector<int> cpus_;
};

}  // namespace numastream
