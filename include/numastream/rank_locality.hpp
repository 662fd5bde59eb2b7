#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace numastream {

/// One rank's row in the `locality_report` of runs across a cluster. Local and remote are within the rank's host.
struct rank_locality {
  int rank = 0;
  std::string host;
  std::string cpus;
  std::size_t workers = 0;
  std::uint64_t local_bytes = 0;
  std::uint64_t remote_bytes = 0;
  std::uint64_t unknown_bytes = 0;
  double seconds = 0;  ///< It includes waiting for other ranks.

  void serialize(auto& archive) {
    archive(rank, host, cpus, workers, local_bytes, remote_bytes, unknown_bytes, seconds);
  }
};

}  // namespace numastream
