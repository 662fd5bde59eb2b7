#pragma once

#include <numaif.h>
#include <sched.h>

#include <cstddef>
#include <map>
#include <vector>

// What the kernel itself says, so that no test has to trust the library's report.
namespace kernel {

inline constexpr std::size_t page_bytes = 4096;

inline int current_node() {
  unsigned node = 0;
  getcpu(nullptr, &node);
  return static_cast<int>(node);
}

inline std::vector<void*> pages_of(const void* data, std::size_t bytes) {
  std::vector<void*> pages;
  for (std::size_t offset = 0; offset < bytes; offset += page_bytes) {
    pages.push_back(const_cast<char*>(static_cast<const char*>(data)) + offset);
  }
  return pages;
}

/// The node of each page.
inline std::vector<int> nodes_of(const void* data, std::size_t bytes) {
  std::vector<void*> pages = pages_of(data, bytes);
  std::vector<int> nodes(pages.size(), -1);
  move_pages(0, pages.size(), pages.data(), nullptr, nodes.data(), 0);
  return nodes;
}

/// Each node's share of the pages.
inline std::map<int, double> shares_of(const void* data, std::size_t bytes) {
  const std::vector<int> nodes = nodes_of(data, bytes);
  std::map<int, double> shares;
  for (const int node : nodes) shares[node] += 1.0 / static_cast<double>(nodes.size());
  return shares;
}

inline std::vector<int> allowed_cpus(pid_t thread = 0) {
  cpu_set_t mask;
  sched_getaffinity(thread, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

inline void allow_cpus(const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace kernel
