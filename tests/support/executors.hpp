#pragma once

#include <oneapi/tbb/global_control.h>

#include <cstddef>
#include <string>
#include <vector>

#include "numastream/executor.hpp"

namespace support {

/// Up to 16 workers on four simulated nodes, with a real thread for each however few CPUs there are.
inline numastream::executor simulated(std::size_t workers,
                                      numastream::stealing stealing = numastream::stealing::nearest) {
  static const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 16);
  static const numastream::topology machine = numastream::topology::from_synthetic("numa:4 core:4 pu:1");
  return numastream::executor({.stealing = stealing, .workers = workers, .topology = machine});
}

/// A spread of worker counts, policies and topologies, real and simulated.
inline const std::vector<numastream::executor>& executors() {
  namespace ns = numastream;
  static const std::vector<ns::executor> all{
      simulated(1),
      simulated(2, ns::stealing::none),
      simulated(7),
      simulated(5, ns::stealing::any),
      simulated(16, ns::stealing::none),
      ns::executor({.placement = ns::placement::interleaved, .topology = ns::topology::from_synthetic("numa:3 pu:1")}),
      ns::executor({.affinity = ns::affinity::core}),
      ns::executor({.affinity = ns::affinity::none, .stealing = ns::stealing::any}),
  };
  return all;
}

}  // namespace support
