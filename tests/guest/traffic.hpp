#pragma once

// Counts where a job's cache misses go, in a guest that `run --traffic` has started. The counts are emulated.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

namespace guest {

/// In bytes.
struct traffic {
  double local = 0;
  double remote = 0;
  double remote_in_kernel = 0;  ///< A part of that.
  std::array<double, 4> by_memory_node{};

  [[nodiscard]] double total() const { return local + remote; }
  [[nodiscard]] double local_share() const { return local / total(); }
  [[nodiscard]] double busiest_node_share() const { return std::ranges::max(by_memory_node) / total(); }
};

/// An instruction that does nothing, and that the plugin looks for.
template <int Number>
void mark() {
#if defined(__x86_64__)
  asm volatile("nopl %c0(%%rax)" : : "i"(0x4e554d00 + Number) : "memory");
#endif
}

inline traffic read_next_count() {
  static int counts_read = 0;  // So only one process of a guest may count.
  const char* const folder = std::getenv("NUMASTREAM_TRAFFIC");
  if (folder == nullptr) throw std::runtime_error("traffic is counted only under tests/guest/run --traffic");
  std::ifstream in(std::string(folder) + '/' + std::to_string(counts_read++));
  traffic counted;
  for (std::size_t cpu = 0; cpu < 16; ++cpu) {
    for (std::size_t column = 0; column < 8; ++column) {
      const std::size_t node = column % 4;
      double bytes = 0;
      if (!(in >> bytes)) throw std::runtime_error("the traffic plugin has written no count");
      (cpu / 4 == node ? counted.local : counted.remote) += bytes;
      if (cpu / 4 != node && column >= 4) counted.remote_in_kernel += bytes;
      counted.by_memory_node[node] += bytes;
    }
  }
  return counted;
}

template <class Job>
traffic count_traffic(const Job& job) {
  // The plugin takes a moment to start watching.
  [[maybe_unused]] static const int armed = (mark<0>(), usleep(500'000));
  mark<1>();
  job();
  mark<2>();
  return read_next_count();
}

}  // namespace guest
