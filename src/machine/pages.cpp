#include "machine/pages.hpp"

#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>

#include "numastream/machine/topology.hpp"

namespace numastream::detail {
namespace {

struct plan_registry {
  struct entry {
    std::size_t bytes;
    page_plan plan;
  };
  std::mutex mutex;
  std::map<std::uintptr_t, entry> by_start;
};

// Never destroyed, since static arrays may outlive it.
plan_registry& plans() {
  static auto* const registry = new plan_registry;
  return *registry;
}

int ask_kernel(std::span<const void*> addresses, std::span<int> nodes) noexcept {
  if (move_pages(0, addresses.size(), const_cast<void**>(addresses.data()), nullptr, nodes.data(), 0) == 0) return 0;
  const int failure = errno;
  std::ranges::fill(nodes, no_node);
  return failure;
}

int planned_node(std::uintptr_t address) {
  const auto after = plans().by_start.upper_bound(address);
  if (after == plans().by_start.begin()) return no_node;
  const auto& [start, entry] = *std::prev(after);
  const std::size_t offset = address - start;
  if (offset >= entry.bytes) return no_node;
  const page_plan& plan = entry.plan;
  if (plan.ends.empty()) return plan.nodes[offset / page_bytes() % plan.nodes.size()];
  return plan.nodes[static_cast<std::size_t>(std::ranges::upper_bound(plan.ends, offset) - plan.ends.begin())];
}

}  // namespace

std::size_t page_bytes() noexcept {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

int query_page_nodes(std::span<const void*> addresses, std::span<int> nodes) noexcept {
  if (const int failure = ask_kernel(addresses, nodes); failure != 0) return failure;
  // Automatic NUMA balancing hides a page from this query until its next access, so make one and ask again.
  bool touched = false;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (nodes[i] >= 0 || addresses[i] == nullptr) continue;
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(addresses[i]) % page_bytes();
    touched |= madvise(const_cast<char*>(static_cast<const char*>(addresses[i]) - offset), 1, MADV_POPULATE_READ) == 0;
  }
  return touched ? ask_kernel(addresses, nodes) : 0;
}

void remember_plan(const void* start, std::size_t bytes, page_plan plan) {
  const std::scoped_lock lock(plans().mutex);
  plans().by_start[reinterpret_cast<std::uintptr_t>(start)] = {bytes, std::move(plan)};
}

void forget_plan(const void* start) noexcept {
  const std::scoped_lock lock(plans().mutex);
  plans().by_start.erase(reinterpret_cast<std::uintptr_t>(start));
}

void planned_page_nodes(std::span<const void*> addresses, std::span<int> nodes) {
  const std::scoped_lock lock(plans().mutex);
  std::ranges::transform(addresses, nodes.begin(),
                         [](const void* address) { return planned_node(reinterpret_cast<std::uintptr_t>(address)); });
}

}  // namespace numastream::detail
